`include "mrc_assert.svh"

// The transmit half of a lane: reads payload from the host, builds each frame and sends it.
//
//   fragments -> reader -> aligner -> buffer ------------------v
//   packets, control -> scheduler -> descriptors -> header -> framer -> envelope -> iCRC -> port
//                           '------> route ----------^
//
// A write is chosen only once its whole payload is in the buffer, so a frame never pauses. Frames
// leave at a beat a cycle with one cycle between them, or as fast as their routes come.
module mrc_lane_tx import mrc_wire_pkg::*; import mrc_lane_pkg::*; import mrc_tx_pkg::*; #(
  parameter int unsigned Bytes        = 64,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned BufferBytes  = 131072,
  parameter int unsigned InFlight     = 192,   // Packets that are being read, or wait to leave.
  parameter int unsigned Controls     = 64,
  parameter int unsigned Ahead        = 4,     // Frames that are chosen, and await their routes.
  parameter bit          LimitReads   = 1'b1,  // Use only as much of the buffer as the host needs.
  parameter type         cookie_t     = logic [29:0],
  parameter type         read_request_t  = logic,
  parameter type         read_response_t = logic
) (
  input  logic                    clk_i,
  input  logic                    rst_i,
  input  network_config_t         network_i,
  input  port_config_t            port_i,
  input  logic                    link_up_i,
  input  timestamp_t              time_i,

  // None can be refused. Eight packets, with their fragments, may follow a cycle with room_o.
  input  tx_packet_t              packet_i,
  input  cookie_t                 packet_cookie_i,
  input  logic                    packet_valid_i,
  input  tx_fragment_t            fragment_i,  // No earlier than its packet.
  input  logic                    fragment_valid_i,
  input  inline_row_t             inline_row_i,  // No later than its fragment.
  input  logic                    inline_valid_i,
  output logic                    room_o,
  output logic                    almost_empty_o,  // There is room, and reads are about to run out.

  input  tx_control_t             control_i,
  input  logic                    control_valid_i,
  output logic                    control_ready_o,  // Falls only after a frame is taken.
  output logic                    control_quiet_o,  // At most one waits to be chosen.
  output control_count_t          control_backlog_o,  // How many do. It is a register.

  output route_request_t          route_request_o,
  output logic                    route_request_valid_o,
  input  logic                    route_request_ready_i,
  input  route_t                  route_i,  // One for each request, in order.
  input  logic                    route_valid_i,

  output tx_report_t              report_o,
  output qp_t                     report_qp_o,
  output logic                    report_rtx_o,
  output cookie_t                 report_cookie_o,
  output logic                    report_valid_o,
  input  logic                    report_ready_i,

  output read_request_t           dma_request_o,
  input  read_response_t          dma_response_i,

  output logic [8*Bytes-1:0]      tx_tdata_o,
  output logic [Bytes-1:0]        tx_tkeep_o,
  output logic                    tx_tlast_o,
  output logic                    tx_tvalid_o,
  input  logic                    tx_tready_i,

  output tx_events_t              events_o,
  output logic                    idle_o
);
  localparam int unsigned Words = Bytes / 4;
  localparam int unsigned MaxWaiting = 16;  // Packets whose reads have not all been issued.
  localparam int unsigned Packets = 2 ** $clog2(InFlight + MaxWaiting);
  localparam int unsigned Beats = BufferBytes / Bytes;
  localparam int unsigned RingDepth =
      2 ** $clog2(Ahead + (InFlight + MaxWaiting > Controls ? InFlight + MaxWaiting : Controls));
  // Fragments being read.
  localparam int unsigned Pieces = 2 ** $clog2(Bytes < 32 ? InFlight : 2 * InFlight);
  localparam int unsigned MaxInlineRows = 3;  // Of one packet.
  // Rows wait with their packets, then with their pieces. One packet more may be between the two.
  localparam int unsigned Rows = 2 ** $clog2(MaxInlineRows * (MaxWaiting + 1) + Pieces);
  localparam int unsigned OutputBeats = 16;
  localparam int unsigned CookieWidth = $bits(write_notes_t) - $bits(qp_t);

  if (BufferBytes < MaxPayloadBytes) begin : gen_bad_buffer
    $error("BufferBytes must hold the largest payload");
  end
  if (InFlight < 2) begin : gen_bad_in_flight
    $error("InFlight must be at least 2");
  end
  if (Controls >= 2 ** $bits(control_count_t)) begin : gen_bad_controls
    $error("Controls must be at most 64");
  end
  if ($bits(cookie_t) > CookieWidth) begin : gen_bad_cookie
    $error("cookie_t does not fit in a descriptor");
  end

  typedef logic [8*Bytes-1:0] beat_t;

  // ---- Admission ----

  logic backlog, packet_issued, control_taken, scheduler_room, descriptor_room;

  mrc_tx_demand #(.Bytes(Bytes), .MaxWaiting(MaxWaiting)) u_demand (
    .clk_i, .rst_i,
    .length_i(packet_i.length), .arrived_i(packet_valid_i), .issued_i(packet_issued),
    .backlog_i(backlog), .room_o, .almost_empty_o
  );

  assign control_taken = control_valid_i && control_ready_o;

  always_ff @(posedge clk_i) control_ready_o <= scheduler_room && descriptor_room;

  // ---- Payload ----

  piece_t new_piece, piece;
  beat_t packed_beat, payload_beat;
  payload_t payload;
  logic new_piece_valid, new_piece_ready, piece_valid, piece_ready;
  logic packed_valid, packed_ready, payload_beat_valid, payload_beat_ready, payload_valid;
  logic beat_freed_q, packet_chosen, read_allowed, starved;
  logic [$clog2(Pieces):0] unused_pieces;
  logic [$clog2(Beats):0] space, stored;
  logic [$clog2(InFlight):0] reserved_packets, stored_packets;

  mrc_tx_reader #(
    .Bytes(Bytes), .DmaAddrWidth(DmaAddrWidth), .BufferBytes(BufferBytes), .InFlight(InFlight),
    .Fragments(4 * MaxWaiting)
  ) u_reader (
    .clk_i, .rst_i,
    .fragment_i, .fragment_valid_i, .backlog_o(backlog), .packet_issued_o(packet_issued),
    .araddr_o(dma_request_o.ar.addr), .arlen_o(dma_request_o.ar.len),
    .arvalid_o(dma_request_o.ar_valid), .arready_i(dma_response_i.ar_ready),
    .piece_o(new_piece), .piece_valid_o(new_piece_valid), .piece_ready_i(new_piece_ready),
    .space_o(space), .packets_o(reserved_packets),
    .allowed_i(read_allowed),
    .beat_freed_i(beat_freed_q), .packet_freed_i(packet_chosen)
  );

  if (LimitReads) begin : gen_read_limit
    mrc_tx_read_limit #(.Bytes(Bytes), .Beats(Beats), .Packets(InFlight)) u_read_limit (
      .clk_i, .rst_i,
      .reserved_beats_i($bits(space)'(Beats) - space), .reserved_packets_i(reserved_packets),
      .stored_beats_i(stored), .stored_packets_i(stored_packets),
      .starved_i(starved),
      .awaiting_i(dma_request_o.r_ready), .arrived_i(dma_response_i.r_valid),
      .allowed_o(read_allowed)
    );
  end else begin : gen_whole_buffer
    logic unused_measures;
    assign unused_measures = ^{space, stored, reserved_packets, stored_packets, starved};
    assign read_allowed = 1'b1;
  end

  mrc_fifo #(.data_t(piece_t), .Depth(Pieces)) u_pieces (
    .clk_i, .rst_i,
    .in_i(new_piece), .in_valid_i(new_piece_valid), .in_ready_o(new_piece_ready),
    .out_o(piece), .out_valid_o(piece_valid), .out_ready_i(piece_ready),
    .count_o(unused_pieces)
  );

  localparam int unsigned SliceBytes = Bytes < InlineRowBytes ? Bytes : InlineRowBytes;

  logic [8*SliceBytes-1:0] slice;
  logic slice_ready, row_ready;

  mrc_tx_inline_rows #(
    .Rows(Rows), .Slices(InlineRowBytes / SliceBytes), .SliceBytes(SliceBytes)
  ) u_rows (
    .clk_i, .rst_i, .slice_i(inline_row_i[8*SliceBytes-1:0]), .slice_valid_i(inline_valid_i),
    .slice_o(slice), .next_slice_i(slice_ready), .next_row_i(row_ready)
  );

  mrc_tx_aligner #(.Bytes(Bytes)) u_aligner (
    .clk_i, .rst_i,
    .piece_i(piece), .piece_valid_i(piece_valid), .piece_ready_o(piece_ready),
    .rdata_i(dma_response_i.r.data), .rerror_i(dma_response_i.r.resp[1]),
    .rvalid_i(dma_response_i.r_valid), .rready_o(dma_request_o.r_ready),
    .slice_i(inline_row_t'(slice)), .slice_ready_o(slice_ready), .row_ready_o(row_ready),
    .beat_o(packed_beat), .beat_valid_o(packed_valid),
    .payload_o(payload), .payload_valid_o(payload_valid)
  );

  mrc_fifo #(.data_t(beat_t), .Depth(Beats), .BlockRam(1'b1)) u_buffer (
    .clk_i, .rst_i,
    .in_i(packed_beat), .in_valid_i(packed_valid), .in_ready_o(packed_ready),
    .out_o(payload_beat), .out_valid_o(payload_beat_valid), .out_ready_i(payload_beat_ready),
    .count_o(stored)
  );

  always_ff @(posedge clk_i) beat_freed_q <= payload_beat_ready && !rst_i;

  // ---- Headers ----

  job_t chosen, job;
  draft_t draft;
  route_t route;
  plan_t plan;
  header_t header;
  logic [15:0] ipv4_checksum;
  logic chosen_valid, chosen_ready, job_valid, job_ready;
  logic draft_valid, route_room, route_valid, route_ready;
  logic start, scheduler_idle, framer_free;
  logic [$clog2(Ahead):0] unused_routes;
  route_request_t packet_request, control_request;

  assign packet_request =
      '{qp: packet_i.qp, control: 1'b0, strict: packet_i.rtx, hint: uplink_t'(packet_i.ev_hint)};
  assign control_request =
      '{qp: control_i.qp, control: 1'b1, strict: control_i.exact, hint: control_i.uplink};

  mrc_tx_scheduler #(
    .Packets(Packets), .InFlight(InFlight), .Controls(Controls), .Ahead(Ahead)
  ) u_scheduler (
    .clk_i, .rst_i,
    .packet_i(packet_request), .packet_valid_i,
    .payload_i(payload), .payload_valid_i(payload_valid),
    .control_i(control_request), .control_valid_i(control_taken),
    .control_room_o(scheduler_room), .control_quiet_o, .control_backlog_o,
    .packet_chosen_o(packet_chosen), .starved_o(starved), .payloads_o(stored_packets),
    .job_o(chosen), .job_valid_o(chosen_valid), .job_ready_i(chosen_ready),
    .request_o(route_request_o), .request_valid_o(route_request_valid_o),
    .request_ready_i(route_request_ready_i),
    .job_started_i(start), .beat_freed_i(beat_freed_q), .idle_o(scheduler_idle)
  );

  // The descriptors hold two jobs.
  if (Ahead > 2) begin : gen_job_queue
    logic [$clog2(Ahead):0] unused_jobs;

    mrc_fifo #(.data_t(job_t), .Depth(Ahead)) u_jobs (
      .clk_i, .rst_i,
      .in_i(chosen), .in_valid_i(chosen_valid), .in_ready_o(chosen_ready),
      .out_o(job), .out_valid_o(job_valid), .out_ready_i(job_ready),
      .count_o(unused_jobs)
    );
  end else begin : gen_direct_jobs
    assign job = chosen;
    assign job_valid = chosen_valid;
    assign chosen_ready = job_ready;
  end

  write_notes_t notes;
  assign notes = '{qp: packet_i.qp, cookie: CookieWidth'(packet_cookie_i)};

  mrc_tx_descriptors #(.RingDepth(RingDepth)) u_descriptors (
    .clk_i, .rst_i, .network_i,
    .packet_i, .notes_i(notes), .packet_valid_i,
    .control_i, .control_valid_i(control_taken), .control_room_o(descriptor_room),
    .job_i(job), .job_valid_i(job_valid), .job_ready_o(job_ready),
    .draft_o(draft), .draft_valid_o(draft_valid), .draft_ready_i(start)
  );

  mrc_fifo #(.data_t(route_t), .Depth(Ahead)) u_routes (
    .clk_i, .rst_i,
    .in_i(route_i), .in_valid_i(route_valid_i), .in_ready_o(route_room),
    .out_o(route), .out_valid_o(route_valid), .out_ready_i(route_ready),
    .count_o(unused_routes)
  );

  mrc_tx_header #(.LateChecksum(Bytes <= 8), .cookie_t(cookie_t)) u_header (
    .clk_i, .rst_i, .time_i, .hop_limit_i(network_i.hop_limit),
    .draft_i(draft), .draft_valid_i(draft_valid),
    .route_i(route), .route_valid_i(route_valid), .route_ready_o(route_ready),
    .framer_free_i(framer_free), .start_o(start), .plan_o(plan),
    .header_o(header), .ipv4_checksum_o(ipv4_checksum),
    .report_o, .report_qp_o, .report_rtx_o, .report_cookie_o, .report_valid_o, .report_ready_i
  );

  // ---- Frames ----

  beat_t inner, covered, frame_beat;
  beat_place_t inner_place, frame_place;
  logic [$clog2(Words):0] covered_words;
  logic step, envelope_only, inner_first, covered_valid, covered_last, credit, framer_idle;
  logic frame_valid, out_last, out_valid, out_pop, out_load;

  mrc_tx_framer #(.Bytes(Bytes), .Credits(OutputBeats)) u_framer (
    .clk_i, .rst_i, .network_i,
    .free_o(framer_free), .start_i(start), .plan_i(plan),
    .header_i(header), .ipv4_checksum_i(ipv4_checksum),
    .payload_i(payload_beat), .payload_valid_i(payload_beat_valid),
    .payload_ready_o(payload_beat_ready),
    .step_o(step), .envelope_only_o(envelope_only), .inner_first_o(inner_first),
    .inner_o(inner), .place_o(inner_place), .credit_i(credit),
    .covered_o(covered), .covered_valid_o(covered_valid), .covered_last_o(covered_last),
    .covered_words_o(covered_words), .idle_o(framer_idle)
  );

  mrc_tx_envelope #(.Bytes(Bytes)) u_envelope (
    .clk_i, .rst_i, .network_i, .port_i, .header_i(header),
    .step_i(step), .envelope_only_i(envelope_only), .inner_first_i(inner_first),
    .inner_i(inner), .place_i(inner_place),
    .beat_o(frame_beat), .place_o(frame_place), .valid_o(frame_valid)
  );

  mrc_tx_icrc #(.Bytes(Bytes), .Depth(OutputBeats)) u_icrc (
    .clk_i, .rst_i,
    .covered_i(covered), .covered_valid_i(covered_valid), .covered_first_i(inner_first),
    .covered_last_i(covered_last), .covered_words_i(covered_words),
    .beat_i(frame_beat), .place_i(frame_place), .valid_i(frame_valid), .credit_o(credit),
    .last_o(out_last), .valid_o(out_valid), .pop_i(out_pop), .load_i(out_load),
    .data_o(tx_tdata_o), .keep_o(tx_tkeep_o)
  );

  mrc_tx_port u_port (
    .clk_i, .rst_i, .link_up_i,
    .last_i(out_last), .valid_i(out_valid), .pop_o(out_pop), .load_o(out_load),
    .tlast_o(tx_tlast_o), .tvalid_o(tx_tvalid_o), .tready_i(tx_tready_i),
    .events_o
  );

  assign idle_o = scheduler_idle && framer_idle && !tx_tvalid_o && !report_valid_o &&
                  events_o == '0;

  // Beats are counted, so bursts need no end mark; EXOKAY is as good as OKAY.
  logic unused_bits;
  assign unused_bits = ^{
      dma_response_i.r.last, dma_response_i.r.resp[0], packed_ready, route_room, inline_row_i
  };

  `MRC_ASSERT_IF(ReservedSpaceIsThere, packed_valid, packed_ready)
  `MRC_ASSERT_IF(RoutesWereAskedFor, route_valid_i, route_room)
endmodule
