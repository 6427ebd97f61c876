`include "mrc_axi.svh"

// What the transport's engines share.
package mrc_core_pkg;
  import mrc_wire_pkg::*;
  import mrc_lane_pkg::*;
  import mrc_regs_pkg::*;

  typedef logic [9:0] cq_t;
  typedef logic [23:0] cq_index_t;
  typedef logic [10:0] key_index_t;
  typedef key_index_t entry_index_t;  // Of any settings table. That of the keys is the longest.
  typedef logic [2**$bits(plane_t)-1:0] plane_mask_t;

  // ---- Register accesses ----

  typedef logic [19:0] register_address_t;

  `MRC_AXIL_TYPES(register, $bits(register_address_t))

  typedef struct packed {
    logic              write;
    register_address_t address;
    logic [31:0]       data;
  } access_t;

  // Firmware's choices for the whole NIC that the transport acts on.
  typedef struct packed {
    logic        swap_entropy;
    logic        swap_pdcids;
    logic        nack_beyond_window;
    logic        ack_first;
    plane_mask_t mirror_planes;
    logic [4:0]  uplink_shift;
    logic [15:0] control_pkey;
    logic        send_control_pkey;
    logic [15:0] scan_ticks;
  } options_t;

  typedef struct packed {
    logic         valid;
    logic         clear;  // Zero every word that holds an enable, whatever `word` says.
    entry_index_t index;
    logic [4:0]   word;
    logic [31:0]  data;
  } settings_write_t;

  // Selects words of a settings entry, by the address of the first.
  function automatic logic [31:0] qp_words(int unsigned address, int unsigned count);
    return ((32'd1 << count) - 1) << ((address - QpsAddr) / 4);
  endfunction

  function automatic logic [31:0] option_word(int unsigned address);
    return 32'd1 << ((address - QpOptionsAddr) / 4);
  endfunction

  // Loads the state of one QP or CQ. `hold` rises first and stops the engines from admitting work;
  // once they have run dry, the strobes have the tables' write ports to themselves.
  typedef struct packed {
    logic             hold;
    logic             send;
    logic             receive;
    logic             cq;
    logic [6:0]       step;  // Counts the cycles for which the strobes are high, from 0.
    qp_t              index;
    psn_t             send_psn;
    first_numbers_t   send_numbers;
    psn_t             receive_psn;
    first_numbers_t   receive_numbers;
    window_settings_t receive_window;
  } init_t;

  typedef struct packed {
    logic valid;  // Look at the QP again.
    logic write;  // And `posted` is new.
    qp_t  qp;
    msn_t posted;
  } doorbell_t;

  // ---- Windows ----

  typedef logic [6:0] unit_index_t;  // Windows, and the MPR, come in units of 128 packets.
  typedef logic [11:0] window_index_t;  // As much of a PSN or MSN as the largest window needs.
  typedef logic [$bits(window_index_t):0] packet_count_t;  // Up to a whole window.

  // A QP's share of a window pool, which it uses as a ring.
  typedef struct packed {
    logic [9:0] base;  // In units.
    logic [2:0] size_log;
  } span_t;

  typedef logic [16:0] slot_t;
  typedef logic [31:0] bitmap_word_t;
  typedef logic [4:0] bit_index_t;  // Within a bitmap_word_t.
  typedef logic [$bits(slot_t)-$bits(bit_index_t)-1:0] word_index_t;

  function automatic slot_t span_slot(span_t span, window_index_t number);
    window_index_t beyond_unit = window_index_t'('1) << $bits(unit_index_t);
    window_index_t in_ring = number & ~(beyond_unit << span.size_log);
    return {span.base, unit_index_t'(0)} | slot_t'(in_ring);
  endfunction

  function automatic word_index_t span_word(span_t span, window_index_t number);
    return word_index_t'(span_slot(span, number) >> $bits(bit_index_t));
  endfunction

  // Flips each time that a sequence number comes round the ring.
  function automatic logic span_lap(logic [2:0] size_log, psn_t psn);
    return 1'((psn >> $bits(unit_index_t)) >> size_log);
  endfunction

  // ---- Sizes ----

  // The cycles that a table of this many words takes to read. See mrc_large_table.
  function automatic int unsigned table_latency(int unsigned depth);
    return depth < 4096 ? 1 : depth <= 16384 ? 2 : 4;
  endfunction

  function automatic payload_len_t mtu_bytes(logic [2:0] mtu_log);
    localparam payload_len_t SmallestMtu = 256;
    return SmallestMtu << mtu_log;
  endfunction

  // What a write's nominal size, its UDP length plus 40 (section 8.3.1), adds to its padded
  // payload. `options` counts TSETH and ImmDt, which are a word each.
  function automatic payload_len_t nominal_overhead(logic [1:0] options);
    localparam payload_len_t Ip = 40, Udp = 8, Bth = 12, Meth = 4, Reth = 16, Icrc = 4;
    return Ip + Udp + Bth + Meth + Reth + Icrc + payload_len_t'({options, 2'b0});
  endfunction

  // ---- Bitmaps ----

  function automatic bitmap_word_t bits_from(bit_index_t first);
    return 32'hFFFF_FFFF << first;
  endfunction

  // 32 when no bit is set. A halving tree, for the sake of both logic depth and simulation speed.
  function automatic logic [5:0] lowest_set_bit(bitmap_word_t word);
    logic [3:0] in_group;
    logic [2:0] group;
    logic [7:0] groups;
    for (int i = 0; i < 8; i++) groups[i] = word[4*i+:4] != '0;
    group[2] = groups[3:0] == '0;
    group[1] = (group[2] ? groups[5:4] : groups[1:0]) == '0;
    group[0] = !groups[{group[2:1], 1'b0}];
    in_group = word[4*group+:4];
    if (groups == '0) return 6'd32;
    return {1'b0, group,
            in_group[0] ? 2'd0 : in_group[1] ? 2'd1 : in_group[2] ? 2'd2 : {2{in_group[3]}}};
  endfunction

  // ---- Paths ----

  // The first plane of `planes` at or after `from`, going round.
  function automatic plane_t plane_from(plane_mask_t planes, plane_t from);
    plane_mask_t later = planes & (plane_mask_t'('1) << from);
    plane_mask_t candidates = later != '0 ? later : planes;
    plane_t plane = '0;
    for (int i = $bits(plane_mask_t) - 1; i >= 0; i--) if (candidates[i]) plane = plane_t'(i);
    return plane;
  endfunction

  // Tells a packet's attempts apart. It is the same whichever half of the EV comes first.
  function automatic logic [7:0] entropy_check(logic [31:0] entropy);
    logic [15:0] folded = entropy[31:16] ^ entropy[15:0];
    return folded[7:0] ^ {folded[13:8], folded[15:14]};
  endfunction

  // ---- Completions ----

  // A completion for the driver, an event for firmware, or both.
  typedef struct packed {
    logic                 write;
    logic                 alert;
    hardware_event_kind_e alert_kind;
    cq_t                  cq;
    qp_t                  qp;
    msn_t                 index;
    completion_status_e   status;
    logic                 receive;
    logic                 solicited;
    logic                 epoch;
    logic [31:0]          immediate;
    logic [31:0]          length;
  } outcome_t;

  typedef struct packed {logic async_event, completion;} event_rings_mask_t;

  typedef struct packed {
    logic              open;
    logic              posting;  // Firmware's event has not been taken yet.
    event_rings_mask_t unread;
    logic [7:0]        async_read;
  } event_status_t;

  // One word for an event ring.
  typedef struct packed {
    logic [$bits(dma_addr_t)-1:2] address;
    logic [31:0]                  word;
    event_rings_mask_t            ring;
    logic                         epoch;
  } event_write_t;

  // What became of an outcome, or of an event.
  typedef struct packed {
    logic                 posted;  // A write response will come.
    logic                 overrun;
    logic                 alert;
    hardware_event_kind_e alert_kind;
    cq_t                  cq;
    qp_t                  qp;
    logic                 urgent;
    event_rings_mask_t    ring;  // Unless it is 0, this is an event, and `cq` means nothing.
    logic                 epoch;
  } written_t;

  typedef struct packed {cq_t cq; cq_index_t index; logic solicited_only;} cq_doorbell_t;

  typedef struct packed {logic sack, ack, nack, reserved_code, no_qp;} ingress_events_t;
endpackage
