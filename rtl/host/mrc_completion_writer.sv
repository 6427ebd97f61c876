`include "mrc_assert.svh"

// Writes completions to their rings, many at a time. A ring that is full has overrun: it takes no
// more. With BackToBack, one completion a cycle on a wide bus. Otherwise one in two cycles, and one
// in three for a single CQ. An event takes the place of a completion on the bus.
module mrc_completion_writer import mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned Cqs          = 1024,
  parameter int unsigned RingBytes    = 64,
  parameter int unsigned DmaAddrWidth = 48,
  parameter bit          BackToBack   = 1'b1
) (
  input  logic                    clk_i,
  input  logic                    rst_i,
  input  settings_write_t         cq_write_i,
  input  init_t                   init_i,
  input  cq_doorbell_t            consumer_i,
  input  logic                    consumer_valid_i,

  input  outcome_t                outcome_i,
  input  logic                    outcome_valid_i,
  output logic                    outcome_ready_o,

  input  event_write_t            event_i,
  input  logic                    event_valid_i,
  output logic                    event_ready_o,

  output logic [DmaAddrWidth-1:0] awaddr_o,
  output logic [7:0]              awlen_o,
  output logic                    awvalid_o,
  input  logic                    awready_i,
  output logic [8*RingBytes-1:0]  wdata_o,
  output logic [RingBytes-1:0]    wstrb_o,
  output logic                    wlast_o,
  output logic                    wvalid_o,
  input  logic                    wready_i,

  output written_t                written_o,  // One for every outcome and event, in order.
  output logic                    written_valid_o,
  input  logic                    written_room_i,

  output logic                    completed_o,
  output logic                    dropped_o
);
  localparam int unsigned EntryBytes = $bits(completion_t) / 8;
  localparam int unsigned Beats = RingBytes < EntryBytes ? EntryBytes / RingBytes : 1;

  typedef struct packed {cq_index_t producer; logic overrun;} state_t;
  typedef logic [DmaAddrWidth-5:0] entry_addr_t;

  outcome_t s1_q, s2_q;
  logic [2:1] valid_q;
  logic advance, look, address_room, entry_room, same_cq_q, retires, pushes;

  assign event_ready_o = address_room && entry_room && written_room_i;
  assign advance = !init_i.hold && (!valid_q[2] || (event_ready_o && !event_valid_i));
  assign retires = advance && valid_q[2];
  assign look = advance && outcome_valid_i;
  assign outcome_ready_o = advance && (BackToBack || !((valid_q[1] && s1_q.cq == outcome_i.cq) ||
                                                       (valid_q[2] && s2_q.cq == outcome_i.cq)));

  cq_settings_t settings;
  state_t stored, state, state_q, next;
  cq_index_t consumer, used_q, slot_q, ring_mask, beyond_q;
  entry_addr_t ring_q;
  logic enabled_q, phase_q, wanted, full, writes;

  mrc_settings_table #(
    .entry_t(cq_settings_t), .Depth(Cqs), .Enables(32'h1), .Words(32'h6)
  ) u_settings (
    .clk_i, .write_i(cq_write_i), .read_i(look), .read_index_i(outcome_i.cq), .entry_o(settings)
  );

  mrc_table #(.data_t(cq_index_t), .index_t(cq_t), .Depth(Cqs)) u_consumer (
    .clk_i, .write_i(consumer_valid_i), .write_index_i(consumer_i.cq),
    .write_data_i(consumer_i.index), .read_i(look), .read_index_i(outcome_i.cq), .data_o(consumer)
  );

  mrc_table #(.data_t(state_t), .index_t(cq_t), .Depth(Cqs), .Forward(BackToBack)) u_state (
    .clk_i, .write_i(init_i.cq || (retires && wanted)),
    .write_index_i(init_i.cq ? init_i.index : s2_q.cq),
    .write_data_i(init_i.cq ? '0 : next),
    .read_i(look), .read_index_i(outcome_i.cq), .data_o(stored)
  );

  assign next = '{producer: state_q.producer + 1'b1, overrun: full};
  assign state = BackToBack && same_cq_q && wanted ? next : stored;
  assign ring_mask = ~(24'hFF_FFFF << settings.ring.size_log);
  assign wanted = s2_q.write && enabled_q && !state_q.overrun;
  assign full = (used_q & beyond_q) != '0;
  assign writes = wanted && !full;

  always_comb begin
    written_o = '{
        posted: writes, overrun: wanted && full, alert: s2_q.alert, alert_kind: s2_q.alert_kind,
        cq: s2_q.cq, qp: s2_q.qp, urgent: s2_q.solicited || s2_q.status != CompletionStatusSuccess,
        ring: '0, epoch: s2_q.epoch
    };
    if (event_valid_i) begin
      written_o.posted = 1'b1;
      written_o.overrun = 1'b0;
      written_o.alert = 1'b0;
      written_o.ring = event_i.ring;
      written_o.epoch = event_i.epoch;
    end
  end

  assign written_valid_o = retires || (event_valid_i && event_ready_o);
  assign pushes = completed_o || (event_valid_i && event_ready_o);
  assign completed_o = retires && writes;
  assign dropped_o = retires && s2_q.write && !writes;

  completion_t new_entry, entry;
  logic [1:0] beat_q;

  always_comb begin
    new_entry = '0;
    new_entry.immediate = s2_q.immediate;
    new_entry.length = s2_q.length;
    new_entry.source.qp = s2_q.qp;
    new_entry.source.index = s2_q.index;
    new_entry.result.status = s2_q.status;
    new_entry.result.phase = phase_q;
    new_entry.result.receive = s2_q.receive;
    new_entry.result.solicited = s2_q.solicited;
    // An event is one word, and is sent from wherever the first beat has room for it.
    for (int i = 0; i < EntryBytes / 4 / Beats; i++) begin
      if (event_valid_i) new_entry[32*i+:32] = event_i.word;
    end
  end

  always_ff @(posedge clk_i) begin
    if (advance) valid_q <= {valid_q[1], outcome_valid_i && outcome_ready_o};
    if (look) begin
      s1_q <= outcome_i;
      same_cq_q <= valid_q[1] && s1_q.cq == outcome_i.cq;
    end

    if (advance && valid_q[1]) begin
      s2_q <= s1_q;
      state_q <= state;
      enabled_q <= settings.ring.enable;
      used_q   <= state.producer - consumer;
      slot_q   <= state.producer & ring_mask;
      beyond_q <= ~ring_mask;
      phase_q  <= !1'(state.producer >> settings.ring.size_log);
      ring_q   <= entry_addr_t'({settings.address_high, settings.address_low} >> 4);
    end

    if (wvalid_o && wready_i) beat_q <= wlast_o ? '0 : beat_q + 1'b1;
    if (rst_i) begin
      valid_q <= '0;
      beat_q <= '0;
    end
  end

  // ---- The two channels, each of which the bus may hold up ----

  localparam int unsigned Queued = BackToBack ? 4 : 1;

  typedef logic [DmaAddrWidth-1:2] word_addr_t;
  typedef struct packed {word_addr_t word; logic is_event;} address_t;
  typedef struct packed {
    completion_t entry;
    logic [3:0]  place;  // Its first word, in 64 bytes.
    logic        is_event;
  } data_t;

  address_t new_address, address;
  data_t new_data, data;
  logic [$clog2(Queued):0] unused_addresses, unused_entries;

  assign new_address = '{
      word: event_valid_i ? word_addr_t'(event_i.address) : {ring_q + entry_addr_t'(slot_q), 2'b0},
      is_event: event_valid_i
  };
  assign new_data = '{entry: new_entry, place: 4'(new_address.word), is_event: event_valid_i};
  assign entry = data.entry;

  mrc_fifo #(.data_t(address_t), .Depth(Queued)) u_addresses (
    .clk_i, .rst_i, .in_i(new_address), .in_valid_i(pushes), .in_ready_o(address_room),
    .out_o(address), .out_valid_o(awvalid_o), .out_ready_i(awready_i), .count_o(unused_addresses)
  );

  mrc_fifo #(.data_t(data_t), .Depth(Queued)) u_entries (
    .clk_i, .rst_i, .in_i(new_data), .in_valid_i(pushes), .in_ready_o(entry_room),
    .out_o(data), .out_valid_o(wvalid_o), .out_ready_i(wready_i && wlast_o),
    .count_o(unused_entries)
  );

  assign awaddr_o = {address.word, 2'b0} & ('1 << $clog2(RingBytes));
  assign awlen_o = address.is_event ? '0 : 8'(Beats - 1);
  assign wlast_o = data.is_event || beat_q == 2'(Beats - 1);
  assign wstrb_o = RingBytes'({{(EntryBytes - 4){!data.is_event}}, 4'hF})
                   << 4 * (32'(data.place) % (RingBytes / 4));

  if (RingBytes > EntryBytes) begin : gen_wide
    assign wdata_o = {(RingBytes / EntryBytes){entry}};
  end else begin : gen_narrow
    assign wdata_o = entry[8*RingBytes*(32'(beat_q)%Beats)+:8*RingBytes];
  end

  logic unused;
  assign unused = ^{
      init_i.send, init_i.receive, init_i.step, init_i.send_psn, init_i.send_numbers,
      init_i.receive_psn, init_i.receive_numbers, init_i.receive_window, consumer_i.solicited_only,
      data.place, event_i.address
  };

  `MRC_ASSERT_HELD(AddressHeld, awvalid_o, awready_i, awaddr_o)
  `MRC_ASSERT_HELD(DataHeld, wvalid_o, wready_i, wdata_o)
endmodule
