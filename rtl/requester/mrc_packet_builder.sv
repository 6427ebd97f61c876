`include "mrc_assert.svh"

// Turns a job and its cached request into a packet descriptor and its payload's fragments, and
// checks each fragment's key. Inline data goes from the cache to the lane, 32 bytes to a fragment.
//
// A job takes a cycle for each fragment, and one for its header unless that shares a row with the
// first. Nothing stalls after a job is taken: the lane that was picked has promised the room. The
// descriptor comes six cycles after the job is taken, and the first fragment eleven or twelve.
//
// For a narrow lane an inline fragment takes a cycle for each slice. That can outlast the time in
// which engines must run dry, so such a builder also stands still while it is held.
module mrc_packet_builder
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned Qps          = 1024,
  parameter int unsigned Keys         = 2048,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned RowBytes     = 64,  // Of the cache.
  parameter int unsigned LaneBytes    = 64
) (
  input  logic                  clk_i,
  input  logic                  rst_i,
  input  settings_write_t       qp_write_i,
  input  settings_write_t       key_write_i,
  input  init_t                 init_i,

  input  job_t                  job_i,
  input  logic                  job_valid_i,
  output logic                  job_ready_o,

  output logic                  cache_read_o,
  output cache_place_t          cache_place_o,
  input  logic [8*RowBytes-1:0] cache_row_i,

  output index_write_t          released_o,
  input  logic                  released_room_i,

  output tx_packet_t            packet_o,
  output tx_cookie_t            packet_cookie_o,
  output plane_t                packet_plane_o,
  output logic                  packet_valid_o,

  output tx_fragment_t          fragment_o,
  output plane_t                fragment_plane_o,
  output logic                  fragment_valid_o,

  output inline_row_t           inline_row_o,
  output plane_t                inline_plane_o,
  output logic                  inline_valid_o,

  output logic                  idle_o
);
  localparam int unsigned RowQuarters = RowBytes / QuarterBytes;
  localparam int unsigned Slices = LaneBytes < InlineRowBytes ? InlineRowBytes / LaneBytes : 1;
  localparam int unsigned SliceBits = $bits(inline_row_t) / Slices;

  typedef logic [(Slices > 1 ? $clog2(Slices) : 1)-1:0] slice_t;

  // One read of the cache.
  typedef struct packed {
    logic header;
    logic fragment, first, last;
    logic upper_quarter, upper_entry;  // Where in the row its gather entry or inline data stands.
    logic copies;
    slice_t slice;
  } step_t;

  // ---- Stage 0: step through the header and the fragments ----

  job_t job0_q;
  step_t step0, step1_q, step2_q, step3_q;
  logic on_header_q, on_fragment_q, busy, stepping, ends_fragment;
  slice_t slice_q;
  logic [1:0] fragment_q, quarter;

  assign busy = on_header_q || on_fragment_q;
  assign stepping = busy && !(Slices > 1 && init_i.hold);
  assign ends_fragment = stepping && on_fragment_q &&
                         (Slices == 1 || !job0_q.is_inline || slice_q == '1);
  assign quarter = 2'd1 + (job0_q.is_inline ? fragment_q : fragment_q >> 1);
  assign step0 = '{
      header: stepping && on_header_q, fragment: ends_fragment, first: fragment_q == '0,
      last: ends_fragment && fragment_q == job0_q.last_gather,
      upper_quarter: quarter[0], upper_entry: fragment_q[0],
      copies: stepping && on_fragment_q && job0_q.is_inline, slice: slice_q
  };

  assign job_ready_o = (!busy || step0.last) && released_room_i && !init_i.hold;
  assign cache_read_o = busy;
  assign cache_place_o = '{entry: job0_q.entry, resend: job0_q.rtx,
                           quarter: on_header_q ? '0 : quarter};

  always_ff @(posedge clk_i) begin
    if (stepping) begin
      on_header_q <= 1'b0;
      on_fragment_q <= !step0.last;
      if (on_fragment_q) slice_q <= slice_q + 1'b1;
      if (ends_fragment) fragment_q <= fragment_q + 1'b1;
    end
    if (job_valid_i && job_ready_o) begin
      job0_q <= job_i;
      on_header_q <= 1'b1;
      on_fragment_q <= RowQuarters > 1;
      fragment_q <= '0;
      slice_q <= '0;
    end

    released_o.valid <= init_i.send || (step0.last && job0_q.releases);
    if (init_i.send || busy) begin
      released_o.qp  <= init_i.send ? init_i.index : job0_q.qp;
      released_o.msn <= init_i.send ? init_i.send_numbers.msn : job0_q.identity.msn + 1'b1;
    end
    if (init_i.send && init_i.step != '0) released_o.valid <= 1'b0;
    if (rst_i) begin
      on_header_q <= '0;
      on_fragment_q <= '0;
      released_o.valid <= '0;
    end
  end

  // ---- Stages 1 to 4: the header. Its registers also serve the fragments that follow it ----

  job_t job1_q, job2_q, job3_q, job4_q;
  qp_settings_t settings;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps),
    .Words(qp_words(QpsSendQueueAddr, 1) | qp_words(QpsSendOwnerAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i),
    .read_i(step1_q.header), .read_index_i(job1_q.qp), .entry_o(settings)
  );

  request_header_t row_header, header3_q, header4_q;
  logic signed [32:0] remaining3_q, remaining4_q;
  payload_len_t length4_q;
  logic header_valid4_q, timestamps3_q, timestamps4_q, last4_q;
  logic [15:0] domain3_q;
  logic last, first, immediate;

  assign row_header = request_header_t'(cache_row_i);
  assign last = remaining3_q[32:13] == '0 && remaining3_q[12:0] <= mtu_bytes(job3_q.mtu_log);
  assign first = job4_q.identity.offset == '0;
  assign immediate = header4_q.control.opcode[0];

  always_ff @(posedge clk_i) begin
    step1_q <= step0;
    step2_q <= step1_q;
    step3_q <= step2_q;
    header_valid4_q <= step3_q.header;
    packet_valid_o <= header_valid4_q;
    if (step0.header) job1_q <= job0_q;
    if (step1_q.header) job2_q <= job1_q;

    if (step2_q.header) begin
      job3_q        <= job2_q;
      header3_q     <= row_header;
      remaining3_q  <= 33'(row_header.length) - 33'({job2_q.identity.offset, 8'b0});
      timestamps3_q <= settings.send_queue.timestamps;
      domain3_q     <= settings.send_owner.domain;
    end

    if (step3_q.header) begin
      job4_q <= job3_q;
      header4_q <= header3_q;
      remaining4_q <= remaining3_q;
      timestamps4_q <= timestamps3_q;
      last4_q <= last;
      length4_q <= last ? remaining3_q[12:0] : mtu_bytes(job3_q.mtu_log);
    end

    if (header_valid4_q) begin
      packet_o <= '{
          qp: job4_q.qp,
          opcode: last4_q ? (first ? (immediate ? OpWriteOnlyImm : OpWriteOnly)
                                   : (immediate ? OpWriteLastImm : OpWriteLast))
                          : (first ? OpWriteFirst : OpWriteMiddle),
          se: last4_q && immediate && header4_q.control.solicited,
          ar: job4_q.ar, rtx: job4_q.rtx, ts: timestamps4_q, psn: job4_q.psn,
          rqmsn: immediate ? job4_q.identity.rqmsn : '0,
          msn: job4_q.identity.msn,
          va: {header4_q.remote_address_high, header4_q.remote_address_low} +
              64'({job4_q.identity.offset, 8'b0}),
          rkey: header4_q.remote_key, dmalen: header4_q.length, immediate: header4_q.immediate,
          length: length4_q, ev_hint: job4_q.ev_hint
      };
      packet_cookie_o <= job4_q.cookie;
      packet_plane_o  <= job4_q.plane;
    end
    if (rst_i) begin
      step1_q <= '0;
      step2_q <= '0;
      step3_q <= '0;
      header_valid4_q <= '0;
      packet_valid_o <= '0;
    end
  end

  // ---- Stage 2: pick each gather entry, or the inline data, out of its row ----

  gather_entry_t entry_q;

  always_ff @(posedge clk_i) begin
    inline_valid_o <= step2_q.copies && !rst_i;
    if (step2_q.fragment || step2_q.copies) begin : pick
      gather_entry_t [1:0] entries;
      logic [Slices-1:0][SliceBits-1:0] slices;
      entries = step2_q.upper_quarter ? cache_row_i[8*RowBytes-1-:8*QuarterBytes]
                                      : cache_row_i[0+:8*QuarterBytes];
      slices = entries;
      inline_row_o <= inline_row_t'(slices[32'(step2_q.slice)%Slices]);
      entry_q <= entries[step2_q.upper_entry];
      if (job2_q.is_inline) entry_q.length <= QuarterBytes;  // The packet's end cuts it short.
    end
  end

  assign inline_plane_o = job3_q.plane;

  logic gather_idle;

  mrc_gather #(.Qps(Qps), .Keys(Keys), .DmaAddrWidth(DmaAddrWidth)) u_gather (
    .clk_i, .rst_i, .key_write_i, .init_i,
    .valid_i(step3_q.fragment), .first_i(step3_q.first), .last_i(step3_q.last), .entry_i(entry_q),
    .job_i(job3_q), .domain_i(domain3_q), .length_i(length4_q), .remaining_i(remaining4_q),
    .fragment_o, .fragment_plane_o, .fragment_valid_o, .idle_o(gather_idle)
  );

  assign idle_o = !busy && !released_o.valid && !step1_q.fragment && !step2_q.fragment &&
                  !step3_q.fragment && gather_idle;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.stash, settings.receive_owner,
      settings.receive_window, settings.retry, settings.send_ring_high, settings.send_ring_low,
      settings.congestion, settings.send_limits, settings.send_window, job4_q.releases,
      job4_q.mtu_log, job4_q.entry, job4_q.is_inline, job4_q.last_gather, job4_q.outcome,
      job4_q.planes, header4_q.control, step3_q.upper_quarter, step3_q.upper_entry,
      step3_q.copies, step3_q.slice
  };

  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.send, !stepping)
  `MRC_ASSERT_IF(InlineDataEndsInItsRequest, on_fragment_q, quarter != '0)
endmodule
