// One plane's lane: its transmit and receive halves, and what joins them to the transport. The
// transport offers each packet, verdict and reply to every lane, with the plane that it is for.
module mrc_lane
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_requester_pkg::*;
  import mrc_responder_pkg::*;
#(
  parameter int unsigned Bytes            = 64,
  parameter int unsigned DmaAddrWidth     = 48,
  parameter int unsigned BufferBytes      = 32768,
  parameter int unsigned TxBufferBytes    = 131072,
  parameter int unsigned TxPackets        = 192,
  parameter bit          LimitReads       = 1'b1,
  parameter int unsigned FramesAhead      = 4,
  parameter int unsigned ControlFrames    = 64,
  parameter int unsigned ReceivePlaces    = 256,
  parameter int unsigned QueuedRefusals   = 2048,
  parameter int unsigned ReceiveBacklog   = 32,
  parameter bit          Ipv4             = 1'b1,
  parameter bit          Srh              = 1'b1,
  parameter type         read_request_t   = logic,
  parameter type         read_response_t  = logic,
  parameter type         write_request_t  = logic,
  parameter type         write_response_t = logic
) (
  input  logic               clk_i,
  input  logic               rst_i,
  input  plane_t             plane_i,  // A constant. As a port, it lets all lanes be one module.
  input  network_config_t    network_i,
  input  port_config_t       port_i,
  input  logic               link_up_i,
  input  timestamp_t         time_i,
  input  logic               epoch_i,

  input  tx_packet_t         tx_packet_i,
  input  tx_cookie_t         tx_cookie_i,
  input  plane_t             tx_packet_plane_i,
  input  logic               tx_packet_valid_i,
  input  tx_fragment_t       fragment_i,
  input  plane_t             fragment_plane_i,
  input  logic               fragment_valid_i,
  input  inline_row_t        inline_row_i,
  input  plane_t             inline_plane_i,
  input  logic               inline_valid_i,
  output logic               room_o,
  output logic               almost_empty_o,

  output lane_report_t       report_o,
  output logic               report_valid_o,
  input  logic               report_ready_i,

  input  reply_t             reply_i,
  input  logic               reply_valid_i,
  output logic               reply_ready_o,
  output logic               reply_quiet_o,
  output logic               sack_room_o,
  input  logic               nack_room_i,

  output route_request_t     route_request_o,
  output logic               route_request_valid_o,
  input  logic               route_request_ready_i,
  input  route_t             route_i,
  input  logic               route_valid_i,

  output rx_packet_t         rx_packet_o,
  output logic               rx_packet_valid_o,
  input  logic               rx_packet_ready_i,

  input  rx_verdict_t        verdict_i,
  input  commit_t            verdict_cookie_i,
  input  plane_t             verdict_plane_i,
  input  logic               verdict_valid_i,

  output commit_t            commit_o,
  output logic               commit_error_o,
  output logic               commit_valid_o,
  input  logic               commit_ready_i,

  output read_request_t      read_request_o,
  input  read_response_t     read_response_i,
  output write_request_t     write_request_o,
  input  write_response_t    write_response_i,

  output logic [8*Bytes-1:0] tx_tdata_o,
  output logic [Bytes-1:0]   tx_tkeep_o,
  output logic               tx_tlast_o,
  output logic               tx_tvalid_o,
  input  logic               tx_tready_i,
  input  logic [8*Bytes-1:0] rx_tdata_i,
  input  logic [Bytes-1:0]   rx_tkeep_i,
  input  logic               rx_tlast_i,
  input  logic               rx_tuser_i,
  input  logic               rx_tvalid_i,

  output port_counters_t     events_o,
  output logic               drained_o,
  output logic               idle_o
);
  tx_events_t tx_events;
  rx_events_t rx_events;
  control_count_t control_backlog;
  logic reply_valid, nack_room_q, tx_idle, rx_idle;

  assign reply_valid = reply_valid_i && reply_i.plane == plane_i;

  // NACKs give way first: there may be enough of them to fill the wire, while SACKs for data are
  // paced. The rest of the queue is for replies on their way, for ACKs and for answers to probes.
  always_ff @(posedge clk_i) begin
    sack_room_o <= 32'(control_backlog) < ControlFrames / 2;
    nack_room_q <= 32'(control_backlog) < ControlFrames / 4 && nack_room_i;
  end

  // A control frame gets its addresses as it leaves, and must not get those of the entry's next QP.
  mrc_order_fence #(.Width($clog2(ControlFrames) + 1)) u_reply_fence (
    .clk_i, .rst_i, .epoch_i, .begun_i(reply_valid && reply_ready_o),
    .ended_i(route_request_ready_i && route_request_valid_o && route_request_o.control), .drained_o
  );

  mrc_lane_tx #(
    .Bytes(Bytes), .DmaAddrWidth(DmaAddrWidth), .BufferBytes(TxBufferBytes), .InFlight(TxPackets),
    .Controls(ControlFrames), .Ahead(FramesAhead), .LimitReads(LimitReads), .cookie_t(tx_cookie_t),
    .read_request_t(read_request_t), .read_response_t(read_response_t)
  ) u_tx (
    .clk_i, .rst_i, .network_i, .port_i, .link_up_i, .time_i,
    .packet_i(tx_packet_i), .packet_cookie_i(tx_cookie_i),
    .packet_valid_i(tx_packet_valid_i && tx_packet_plane_i == plane_i),
    .fragment_i, .fragment_valid_i(fragment_valid_i && fragment_plane_i == plane_i),
    .inline_row_i, .inline_valid_i(inline_valid_i && inline_plane_i == plane_i),
    .room_o, .almost_empty_o,
    .control_i(reply_i.control), .control_valid_i(reply_valid),
    .control_ready_o(reply_ready_o), .control_quiet_o(reply_quiet_o),
    .control_backlog_o(control_backlog),
    .route_request_o, .route_request_valid_o, .route_request_ready_i, .route_i, .route_valid_i,
    .report_o(report_o.report), .report_qp_o(report_o.qp), .report_rtx_o(report_o.rtx),
    .report_cookie_o(report_o.cookie), .report_valid_o, .report_ready_i,
    .dma_request_o(read_request_o), .dma_response_i(read_response_i),
    .tx_tdata_o, .tx_tkeep_o, .tx_tlast_o, .tx_tvalid_o, .tx_tready_i,
    .events_o(tx_events), .idle_o(tx_idle)
  );

  mrc_lane_rx #(
    .Bytes(Bytes), .DmaAddrWidth(DmaAddrWidth), .BufferBytes(BufferBytes),
    .InFlight(ReceivePlaces), .Refusals(QueuedRefusals), .Backlog(ReceiveBacklog),
    .Ipv4(Ipv4), .Srh(Srh), .cookie_t(commit_t),
    .write_request_t(write_request_t), .write_response_t(write_response_t)
  ) u_rx (
    .clk_i, .rst_i, .network_i, .mac_i(port_i.mac), .time_i,
    .rx_tdata_i, .rx_tkeep_i, .rx_tlast_i, .rx_tuser_i, .rx_tvalid_i,
    .packet_o(rx_packet_o), .packet_valid_o(rx_packet_valid_o), .packet_ready_i(rx_packet_ready_i),
    .nack_room_i(nack_room_q),
    .verdict_i, .verdict_cookie_i, .verdict_valid_i(verdict_valid_i && verdict_plane_i == plane_i),
    .commit_cookie_o(commit_o), .commit_error_o, .commit_valid_o, .commit_ready_i,
    .dma_request_o(write_request_o), .dma_response_i(write_response_i),
    .events_o(rx_events), .idle_o(rx_idle)
  );

  assign events_o = '{
      tx_frames: tx_events.tx_frames, tx_link_down: tx_events.tx_link_down,
      rx_frames: rx_events.rx_frames, rx_bad_fcs: rx_events.rx_bad_fcs,
      rx_not_ours: rx_events.rx_not_ours, rx_malformed: rx_events.rx_malformed,
      rx_bad_icrc: rx_events.rx_bad_icrc, rx_overflow: rx_events.rx_overflow
  };
  assign idle_o = tx_idle && rx_idle;
endmodule
