`include "mrc_assert.svh"

// The receive side of one lane. It checks each frame, describes the good ones to the transport,
// keeps their payload until the transport's verdict, and then writes it to memory or discards it.
//
//   envelope -> parser -> iCRC, checks -> admission -> descriptor queues -> packet_o
//                     \-> buffer -> DMA (on verdict_i) -> commit  -> commit_*_o
//
// The wire is never stalled. No output depends combinationally on an input.
module mrc_lane_rx import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_rx_pkg::*; #(
  parameter int unsigned Bytes        = 64,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned BufferBytes  = 32768,  // A payload takes up every beat that it touches.
  parameter int unsigned InFlight     = 64,     // Places for held packets.
  parameter int unsigned Refusals     = 2048,   // 0 for one queue of two, and no sharing of places.
  parameter int unsigned Backlog      = 32,     // Held packets that may wait for the transport.
  parameter bit          Ipv4         = 1'b1,
  parameter bit          Srh          = 1'b1,
  parameter type         cookie_t     = logic [129:0],
  parameter type         write_request_t  = logic,
  parameter type         write_response_t = logic
) (
  input  logic                    clk_i,
  input  logic                    rst_i,

  input  network_config_t         network_i,
  input  mac_t                    mac_i,
  input  timestamp_t              time_i,

  input  logic [8*Bytes-1:0]      rx_tdata_i,
  input  logic [Bytes-1:0]        rx_tkeep_i,
  input  logic                    rx_tlast_i,
  input  logic                    rx_tuser_i,  // With tlast: the FCS was bad.
  input  logic                    rx_tvalid_i,

  // The parts of the body that were not on the wire are void.
  output rx_packet_t              packet_o,
  output logic                    packet_valid_o,
  input  logic                    packet_ready_i,
  input  logic                    nack_room_i,  // Otherwise refusals wait.

  // One for each held packet, in order.
  input  rx_verdict_t             verdict_i,
  input  cookie_t                 verdict_cookie_i,
  input  logic                    verdict_valid_i,

  // One for each verdict, in order, after the write responses of its packet and all before it.
  output cookie_t                 commit_cookie_o,
  output logic                    commit_error_o,
  output logic                    commit_valid_o,
  input  logic                    commit_ready_i,

  output write_request_t          dma_request_o,
  input  write_response_t         dma_response_i,

  output rx_events_t              events_o,
  output logic                    idle_o
);
  if (BufferBytes < 2 * MaxPayload) begin : gen_bad_buffer
    $error("BufferBytes must be at least 8192");
  end
  if (Refusals != 0 && Refusals < 2 * InFlight) begin : gen_bad_refusals
    $error("Refusals must be 0, or at least 2 x InFlight");
  end

  localparam int unsigned Words = Bytes / 4;
  localparam int unsigned Beats = BufferBytes / Bytes;
  localparam int unsigned PointerWidth = $clog2(Beats) + 1;
  localparam int unsigned CheckCycles = 3;

  typedef logic [8*Bytes-1:0] beat_t;
  typedef logic [PointerWidth-1:0] pointer_t;
  typedef logic [$clog2(Bytes)-1:0] offset_t;

  // ---- Parse and check ----

  beat_t inner_data, parsed_data;
  logic [Words-1:0] inner_keep;
  envelope_t inner_envelope, envelope;
  header_t parsed_header;
  parse_result_t parse_result;
  summary_t summary;
  logic inner_first, inner_last, inner_valid, envelope_idle;
  logic parsed_first, parsed_last, parsed_covered, parsed_icrc, parsed_payload, parsed_valid;
  logic icrc_good, judged, checks_idle;

  mrc_rx_envelope #(.Bytes(Bytes), .Ipv4(Ipv4), .Srh(Srh)) u_envelope (
    .clk_i, .rst_i, .network_i, .mac_i,
    .tdata_i(rx_tdata_i), .tkeep_i(rx_tkeep_i), .tlast_i(rx_tlast_i), .tuser_i(rx_tuser_i),
    .tvalid_i(rx_tvalid_i),
    .data_o(inner_data), .keep_o(inner_keep), .first_o(inner_first), .last_o(inner_last),
    .envelope_o(inner_envelope), .valid_o(inner_valid),
    .idle_o(envelope_idle)
  );

  mrc_rx_parser #(.Bytes(Bytes)) u_parser (
    .clk_i, .rst_i, .network_i,
    .data_i(inner_data), .keep_i(inner_keep), .first_i(inner_first), .last_i(inner_last),
    .envelope_i(inner_envelope), .valid_i(inner_valid),
    .data_o(parsed_data), .first_o(parsed_first), .last_o(parsed_last),
    .covered_o(parsed_covered), .icrc_o(parsed_icrc), .payload_o(parsed_payload),
    .envelope_o(envelope), .header_o(parsed_header), .parse_result_o(parse_result),
    .valid_o(parsed_valid)
  );

  mrc_rx_icrc #(.Bytes(Bytes)) u_icrc (
    .clk_i,
    .data_i(parsed_data), .first_i(parsed_first), .icrc_i(parsed_icrc),
    .icrc_word_i(parse_result.icrc_word), .ipv4_i(envelope.ipv4),
    .valid_i(parsed_valid && parsed_covered),
    .good_o(icrc_good)
  );

  mrc_rx_checks u_checks (
    .clk_i, .rst_i,
    .envelope_i(envelope), .parse_result_i(parse_result), .udp_length_i(parsed_header.udp_length),
    .bth_i(parsed_header.bth), .valid_i(parsed_valid && parsed_last), .icrc_good_i(icrc_good),
    .summary_o(summary), .valid_o(judged),
    .idle_o(checks_idle)
  );

  // The payload and the header wait for the checks, so that the next frame can follow at once.
  beat_t payload;
  header_t header;
  logic payload_valid;

  mrc_rx_delay #(.data_t(beat_t), .Cycles(CheckCycles)) u_payload_delay (
    .clk_i, .rst_i,
    .in_i(parsed_data), .in_valid_i(parsed_valid && parsed_payload),
    .out_o(payload), .out_valid_o(payload_valid)
  );

  if (Words == 1) begin : gen_header_in_place
    // The next frame's Ethernet header takes longer to pass than the checks do.
    assign header = parsed_header;
  end else begin : gen_header_delayed
    logic unused_valid;

    mrc_rx_delay #(.data_t(header_t), .Cycles(CheckCycles)) u_header_delay (
      .clk_i, .rst_i,
      .in_i(parsed_header), .in_valid_i(parsed_valid && parsed_last),
      .out_o(header), .out_valid_o(unused_valid)
    );
  end

  // ---- Admit ----

  // A place is taken from when a packet is held until its commit.
  logic good, queue_ready, has_place, fits, held, released;
  rx_packet_t packet;
  probe_body_t cut_stamp;

  // A PETH or ERTH has no `ts` to clear. Its type of timestamp is made another than 1 instead.
  always_comb begin
    cut_stamp = '0;
    cut_stamp.tseth.ftype[0] = summary.lost_tseth;
  end

  assign good = judged && summary.outcome == RxGood;
  assign held = good && summary.request && has_place && (fits || !summary.has_payload);
  assign released = commit_valid_o && commit_ready_i;

  assign packet = '{
    source:         header.source,
    flow_label:     header.flow_label,
    source_port:    header.source_port,
    udp_length:     header.udp_length,
    congested:      summary.congested,
    trimmed:        summary.trimmed,
    last_hop:       summary.last_hop,
    bth:            header.bth & ~bth_t'{ts: summary.lost_tseth, default: '0},
    body:           header.body & ~cut_stamp,
    payload_length: summary.payload_length,
    held:           held,
    arrival:        time_i
  };

  always_ff @(posedge clk_i) begin
    events_o <= '0;
    if (judged) begin
      events_o <= '{
        rx_overflow:  good && !queue_ready,
        rx_bad_icrc:  summary.outcome == RxBadIcrc,
        rx_malformed: summary.outcome == RxMalformed,
        rx_not_ours:  summary.outcome == RxNotOurs,
        rx_bad_fcs:   summary.outcome == RxBadFcs,
        rx_frames:    1'b1
      };
    end
    if (rst_i) events_o <= '0;
  end

  logic queue_idle, places_idle;

  if (Refusals == 0) begin : gen_registers
    // Frames are slow to arrive here, and two registers in a row need no multiplexer.
    rx_packet_t waiting;
    logic waiting_valid, waiting_ready, unused_first_count, unused_second_count;

    mrc_fifo #(.data_t(rx_packet_t), .Depth(1)) u_first (
      .clk_i, .rst_i,
      .in_i(packet), .in_valid_i(good), .in_ready_o(queue_ready),
      .out_o(waiting), .out_valid_o(waiting_valid), .out_ready_i(waiting_ready),
      .count_o(unused_first_count)
    );

    mrc_fifo #(.data_t(rx_packet_t), .Depth(1)) u_second (
      .clk_i, .rst_i,
      .in_i(waiting), .in_valid_i(waiting_valid), .in_ready_o(waiting_ready),
      .out_o(packet_o), .out_valid_o(packet_valid_o), .out_ready_i(packet_ready_i),
      .count_o(unused_second_count)
    );

    logic [$clog2(InFlight):0] places_q;

    always_ff @(posedge clk_i) begin
      if (held != released) places_q <= places_q + (released ? '1 : $bits(places_q)'(1));
      if (rst_i) places_q <= '0;
    end

    assign has_place = queue_ready && !places_q[$clog2(InFlight)];
    assign queue_idle = !waiting_valid && !packet_valid_o;
    assign places_idle = places_q == '0;

    logic unused_nack_room;
    assign unused_nack_room = nack_room_i;
  end else begin : gen_queues
    logic [15:0] waiting;

    mrc_rx_admission #(.Places(InFlight), .Backlog(Backlog)) u_admission (
      .clk_i, .rst_i,
      .qpn_i(header.bth.dqp), .probe_i(header.bth.opcode == OpProbe),
      .length_i(summary.payload_length), .resend_i(header.bth.rtx), .waiting_i(waiting),
      .grant_o(has_place), .take_i(held), .release_i(released), .idle_o(places_idle)
    );

    mrc_rx_queues #(.Refusals(Refusals)) u_queues (
      .clk_i, .rst_i,
      .packet_i(packet), .valid_i(good), .ready_o(queue_ready), .held_o(waiting),
      .nack_room_i, .packet_o, .valid_o(packet_valid_o), .ready_i(packet_ready_i),
      .idle_o(queue_idle)
    );
  end

  // ---- Keep the payload until its verdict ----

  typedef struct packed {
    logic        buffered;
    offset_t     offset;
    logic [11:0] last_byte;
    pointer_t    end_pointer;
  } place_t;

  typedef struct packed {
    logic                    place;
    logic [DmaAddrWidth-1:0] addr;
  } order_t;

  place_t new_place, place;
  order_t new_order, order;
  pointer_t end_pointer, read_pointer;
  beat_t read_data;
  logic read, place_valid, order_valid, job_ready, unused_place_room, unused_order_room;
  logic [$clog2(InFlight):0] place_count, order_count;

  mrc_rx_buffer #(.Bytes(Bytes), .Beats(Beats)) u_buffer (
    .clk_i, .rst_i,
    .data_i(payload), .store_i(payload_valid), .fits_o(fits), .end_o(end_pointer),
    .last_i(judged), .keep_i(held && summary.has_payload),
    .read_pointer_i(read_pointer), .read_i(read), .read_data_o(read_data)
  );

  assign new_place = '{
    buffered:    summary.has_payload,
    offset:      offset_t'({summary.payload_word, 2'b00}),
    last_byte:   12'(summary.payload_length) - 1'b1,
    end_pointer: end_pointer
  };
  assign new_order = '{place: verdict_i.place, addr: DmaAddrWidth'(verdict_i.addr)};

  mrc_fifo #(.data_t(place_t), .Depth(InFlight)) u_places (
    .clk_i, .rst_i,
    .in_i(new_place), .in_valid_i(held), .in_ready_o(unused_place_room),
    .out_o(place), .out_valid_o(place_valid), .out_ready_i(order_valid && job_ready),
    .count_o(place_count)
  );

  mrc_fifo #(.data_t(order_t), .Depth(InFlight)) u_orders (
    .clk_i, .rst_i,
    .in_i(new_order), .in_valid_i(verdict_valid_i), .in_ready_o(unused_order_room),
    .out_o(order), .out_valid_o(order_valid), .out_ready_i(job_ready),
    .count_o(order_count)
  );

  // ---- Write it, and report ----

  logic ticket_burst, ticket_last, ticket_valid, ticket_ready;

  mrc_rx_dma #(.Bytes(Bytes), .AddrWidth(DmaAddrWidth), .PointerWidth(PointerWidth)) u_dma (
    .clk_i, .rst_i,
    .job_write_i(order.place && place.buffered), .job_addr_i(order.addr),
    .job_offset_i(place.offset), .job_last_byte_i(place.last_byte),
    .job_buffered_i(place.buffered), .job_end_i(place.end_pointer),
    .job_valid_i(order_valid), .job_ready_o(job_ready),
    .read_pointer_o(read_pointer), .read_o(read), .read_data_i(read_data),
    .ticket_burst_o(ticket_burst), .ticket_last_o(ticket_last),
    .ticket_valid_o(ticket_valid), .ticket_ready_i(ticket_ready),
    .awaddr_o(dma_request_o.aw.addr), .awlen_o(dma_request_o.aw.len),
    .awvalid_o(dma_request_o.aw_valid), .awready_i(dma_response_i.aw_ready),
    .wdata_o(dma_request_o.w.data), .wstrb_o(dma_request_o.w.strb), .wlast_o(dma_request_o.w.last),
    .wvalid_o(dma_request_o.w_valid), .wready_i(dma_response_i.w_ready)
  );

  mrc_rx_commit #(.cookie_t(cookie_t), .InFlight(InFlight)) u_commit (
    .clk_i, .rst_i,
    .cookie_i(verdict_cookie_i), .cookie_valid_i(verdict_valid_i),
    .ticket_burst_i(ticket_burst), .ticket_last_i(ticket_last),
    .ticket_valid_i(ticket_valid), .ticket_ready_o(ticket_ready),
    .berror_i(dma_response_i.b_resp[1]), .bvalid_i(dma_response_i.b_valid),
    .bready_o(dma_request_o.b_ready),
    .commit_cookie_o, .commit_error_o, .commit_valid_o, .commit_ready_i
  );

  assign idle_o = envelope_idle && !parsed_valid && checks_idle && !events_o.rx_frames &&
                  queue_idle && places_idle;

  logic unused_bits;
  assign unused_bits = ^{dma_response_i.b_resp[0], verdict_i.addr, place_valid, place_count,
                         order_count};

  `MRC_ASSERT_IF(VerdictIsForAHeldPacket, verdict_valid_i, order_count < place_count)
endmodule
