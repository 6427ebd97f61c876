`include "mrc_assert.svh"

// Turns a job and its cached request into a packet descriptor and its payload's fragments, and
// checks each fragment's key. A job takes one cycle for the header and one for each gather entry.
// Nothing stalls after a job is taken: the lane that was picked has promised the room. The
// descriptor comes five cycles after the job is taken, and the first fragment eleven.
module mrc_packet_builder
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned Qps          = 1024,
  parameter int unsigned Keys         = 2048,
  parameter int unsigned DmaAddrWidth = 48
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t qp_write_i,
  input  settings_write_t key_write_i,
  input  init_t           init_i,

  input  job_t            job_i,
  input  logic            job_valid_i,
  output logic            job_ready_o,

  output logic            cache_read_o,
  output cache_row_t      cache_row_o,
  input  logic [255:0]    cache_data_i,

  output index_write_t    released_o,
  input  logic            released_room_i,

  output tx_packet_t      packet_o,
  output tx_cookie_t      packet_cookie_o,
  output plane_t          packet_plane_o,
  output logic            packet_valid_o,

  output tx_fragment_t    fragment_o,
  output plane_t          fragment_plane_o,
  output logic            fragment_valid_o,

  output logic            idle_o
);
  typedef logic [DmaAddrWidth-1:0] addr_t;

  localparam int unsigned InlineOffset = 32;  // In a request, where the gather list would begin.

  // ---- Stage 0: step through the header and the gather list ----

  job_t job0_q;
  logic busy_q, on_header_q, last_step;
  logic [1:0] gather_q;

  assign last_step = !on_header_q && gather_q == job0_q.last_gather;
  assign job_ready_o = (!busy_q || last_step) && released_room_i && !init_i.hold;
  assign cache_read_o = busy_q;
  assign cache_row_o = '{entry: job0_q.entry, resend: job0_q.rtx,
                         row: on_header_q ? 2'd0 : gather_q[1] ? 2'd2 : 2'd1};

  always_ff @(posedge clk_i) begin
    if (busy_q) begin
      busy_q <= !last_step;
      on_header_q <= 1'b0;
      if (!on_header_q) gather_q <= gather_q + 1'b1;
    end
    if (job_valid_i && job_ready_o) begin
      job0_q <= job_i;
      busy_q <= 1'b1;
      on_header_q <= 1'b1;
      gather_q <= '0;
    end

    released_o.valid <= init_i.send || (busy_q && last_step && job0_q.releases);
    if (init_i.send || busy_q) begin
      released_o.qp  <= init_i.send ? init_i.index : job0_q.qp;
      released_o.msn <= init_i.send ? init_i.send_numbers.msn : job0_q.identity.msn + 1'b1;
    end
    if (init_i.send && init_i.step != '0) released_o.valid <= 1'b0;
    if (rst_i) begin
      busy_q <= '0;
      released_o.valid <= '0;
    end
  end

  qp_settings_t settings;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps),
    .Words(qp_words(QpsSendQueueAddr, 1) | qp_words(QpsSendRingLowAddr, 2) |
           qp_words(QpsSendOwnerAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i),
    .read_i(busy_q && on_header_q), .read_index_i(job0_q.qp), .entry_o(settings)
  );

  // ---- Stages 1 to 3: the header. Its registers also serve the gather entries that follow it ----

  job_t job1_q, job2_q, job3_q;
  request_header_t row_header, header2_q, header3_q;
  logic [3:1] header_valid_q;
  logic signed [32:0] remaining2_q, remaining3_q;
  payload_len_t length3_q;
  logic timestamps2_q, timestamps3_q, last3_q;
  logic [15:0] domain2_q;
  addr_t inline_addr_q;
  logic [21:0] request_offset;
  logic last, first, immediate;

  assign row_header = request_header_t'(cache_data_i);
  assign last = remaining2_q[32:13] == '0 && remaining2_q[12:0] <= mtu_bytes(job2_q.mtu_log);
  assign first = job3_q.identity.offset == '0;
  assign immediate = header3_q.control.opcode[0];
  assign request_offset = {ring_slot(settings.send_queue.ring_log, 15'(job1_q.identity.msn)), 7'b0};

  always_ff @(posedge clk_i) begin
    header_valid_q <= {header_valid_q[2:1], busy_q && on_header_q};
    packet_valid_o <= header_valid_q[3];
    if (busy_q && on_header_q) job1_q <= job0_q;

    if (header_valid_q[1]) begin
      job2_q        <= job1_q;
      header2_q     <= row_header;
      remaining2_q  <= 33'(row_header.length) - 33'({job1_q.identity.offset, 8'b0});
      timestamps2_q <= settings.send_queue.timestamps;
      domain2_q     <= settings.send_owner.domain;
      inline_addr_q <= (addr_t'({settings.send_ring_high, settings.send_ring_low[31:7], 7'b0}) +
                        addr_t'(request_offset)) | addr_t'(InlineOffset);
    end

    if (header_valid_q[2]) begin
      job3_q <= job2_q;
      header3_q <= header2_q;
      remaining3_q <= remaining2_q;
      timestamps3_q <= timestamps2_q;
      last3_q <= last;
      length3_q <= last ? remaining2_q[12:0] : mtu_bytes(job2_q.mtu_log);
    end

    if (header_valid_q[3]) begin
      packet_o <= '{
          qp: job3_q.qp,
          opcode: last3_q ? (first ? (immediate ? OpWriteOnlyImm : OpWriteOnly)
                                   : (immediate ? OpWriteLastImm : OpWriteLast))
                          : (first ? OpWriteFirst : OpWriteMiddle),
          se: last3_q && immediate && header3_q.control.solicited,
          ar: job3_q.ar, rtx: job3_q.rtx, ts: timestamps3_q, psn: job3_q.psn,
          rqmsn: immediate ? job3_q.identity.rqmsn : '0,
          msn: job3_q.identity.msn,
          va: {header3_q.remote_address_high, header3_q.remote_address_low} +
              64'({job3_q.identity.offset, 8'b0}),
          rkey: header3_q.remote_key, dmalen: header3_q.length, immediate: header3_q.immediate,
          length: length3_q, ev_hint: job3_q.ev_hint
      };
      packet_cookie_o <= job3_q.cookie;
      packet_plane_o  <= job3_q.plane;
    end
    if (rst_i) begin
      packet_valid_o <= '0;
      header_valid_q <= '0;
    end
  end

  // ---- Stages 1 and 2: pick each gather entry out of its row ----

  typedef struct packed {logic valid, first, last, odd;} step_t;

  step_t step1_q, step2_q;
  gather_entry_t row_entry, entry_q;

  assign row_entry = step1_q.odd ? cache_data_i[255:128] : cache_data_i[127:0];

  always_ff @(posedge clk_i) begin
    step1_q <= '{valid: busy_q && !on_header_q, first: gather_q == '0, last: last_step,
                 odd: gather_q[0]};
    step2_q <= step1_q;
    if (step1_q.valid) begin
      entry_q <= row_entry;
      // Inline data is read from the ring like any other payload, but needs no key.
      if (header2_q.control.is_inline) begin
        entry_q.address_high <= 32'(64'(inline_addr_q) >> 32);
        entry_q.address_low <= 32'(inline_addr_q);
        entry_q.length <= header2_q.length;
      end else if (header2_q.control.entries[2:0] == '0) begin
        entry_q.length <= '0;
      end
    end
    if (rst_i) begin
      step1_q.valid <= '0;
      step2_q.valid <= '0;
    end
  end

  logic gather_idle;

  mrc_gather #(.Qps(Qps), .Keys(Keys), .DmaAddrWidth(DmaAddrWidth)) u_gather (
    .clk_i, .rst_i, .key_write_i, .init_i,
    .valid_i(step2_q.valid), .first_i(step2_q.first), .last_i(step2_q.last), .entry_i(entry_q),
    .job_i(job2_q), .is_inline_i(header2_q.control.is_inline), .domain_i(domain2_q),
    .length_i(length3_q), .remaining_i(remaining3_q),
    .fragment_o, .fragment_plane_o, .fragment_valid_o, .idle_o(gather_idle)
  );

  assign idle_o = !busy_q && !released_o.valid && !step1_q.valid && !step2_q.valid && gather_idle;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.stash, settings.receive_owner,
      settings.receive_window, settings.retry, settings.congestion, settings.send_limits,
      settings.send_window, job3_q.releases, job3_q.mtu_log, job3_q.entry, job3_q.last_gather,
      job3_q.outcome, job3_q.planes, header3_q.control, step2_q.odd
  };

  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.send, !busy_q)
endmodule
