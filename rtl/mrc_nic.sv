// An MRC NIC: one transport, and a lane for each plane of the fabric.
//
// The AXI4 masters omit the optional signals, so the defaults hold: one ID, incrementing bursts of
// the bus's full width. Ethernet frames have no FCS, and their first byte is bits 7:0.
module mrc_nic
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*;
  import mrc_path_pkg::*, mrc_requester_pkg::*, mrc_responder_pkg::*;
#(
  parameter int unsigned Lanes        = 8,
  parameter int unsigned LaneBytes    = 64,
  parameter int unsigned RingBytes    = 32,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned Qps          = 1024,
  parameter int unsigned Cqs          = 1024,
  parameter int unsigned Keys         = 2048,
  parameter int unsigned WindowSlots  = 131072,
  parameter int unsigned CacheEntries = 4096,
  parameter int unsigned StashEntries = 16384,
  parameter int unsigned PoolEvs      = 2048,   // For explicit and generated EVs, or 0 for none.
  parameter int unsigned BufferBytes  = 32768,  // Of payload, each way in each lane.
  parameter int unsigned InFlight     = 64,     // Packets whose DMA each lane overlaps, each way.
  parameter bit          Ipv4         = 1'b1,   // A small FPGA may do without these three.
  parameter bit          Srh          = 1'b1,
  parameter bit          Nscc         = 1'b1,
  parameter int unsigned PortMbps     = 100000,  // These two are only reported to software.
  parameter int unsigned ClockKhz     = 250000
) (
  input  logic                    clk_i,
  input  logic                    rst_i,  // Synchronous.

  // While idle_o is high a clock edge changes nothing, until an input is offered, link_up_i
  // changes, or time_i reaches a valid deadline. Waiting for a bus response counts as busy.
  input  logic [31:0]             time_i,  // Ticks of 128 ns.
  output logic                    idle_o,
  output logic [31:0]             deadline_o,
  output logic                    deadline_valid_o,

  // AXI4-Lite, whole words only. Port 0 is the host's, port 1 is firmware's.
  input  logic [19:0]             reg_awaddr_i [2],
  input  logic                    reg_awvalid_i[2],
  output logic                    reg_awready_o[2],
  input  logic [31:0]             reg_wdata_i  [2],
  input  logic                    reg_wvalid_i [2],
  output logic                    reg_wready_o [2],
  output logic [1:0]              reg_bresp_o  [2],
  output logic                    reg_bvalid_o [2],
  input  logic                    reg_bready_i [2],
  input  logic [19:0]             reg_araddr_i [2],
  input  logic                    reg_arvalid_i[2],
  output logic                    reg_arready_o[2],
  output logic [31:0]             reg_rdata_o  [2],
  output logic [1:0]              reg_rresp_o  [2],
  output logic                    reg_rvalid_o [2],
  input  logic                    reg_rready_i [2],
  output logic                    interrupt_o  [2],  // Levels.

  // AXI4 master that reads send requests and writes completions.
  output logic [DmaAddrWidth-1:0] ring_araddr_o,
  output logic [7:0]              ring_arlen_o,
  output logic                    ring_arvalid_o,
  input  logic                    ring_arready_i,
  input  logic [8*RingBytes-1:0]  ring_rdata_i,
  input  logic [1:0]              ring_rresp_i,
  input  logic                    ring_rlast_i,
  input  logic                    ring_rvalid_i,
  output logic                    ring_rready_o,
  output logic [DmaAddrWidth-1:0] ring_awaddr_o,
  output logic [7:0]              ring_awlen_o,
  output logic                    ring_awvalid_o,
  input  logic                    ring_awready_i,
  output logic [8*RingBytes-1:0]  ring_wdata_o,
  output logic [RingBytes-1:0]    ring_wstrb_o,
  output logic                    ring_wlast_o,
  output logic                    ring_wvalid_o,
  input  logic                    ring_wready_i,
  input  logic [1:0]              ring_bresp_i,
  input  logic                    ring_bvalid_i,
  output logic                    ring_bready_o,

  // Each lane's AXI4 master, for payload.
  output logic [DmaAddrWidth-1:0] dma_araddr_o [Lanes],
  output logic [7:0]              dma_arlen_o  [Lanes],
  output logic                    dma_arvalid_o[Lanes],
  input  logic                    dma_arready_i[Lanes],
  input  logic [8*LaneBytes-1:0]  dma_rdata_i  [Lanes],
  input  logic [1:0]              dma_rresp_i  [Lanes],
  input  logic                    dma_rlast_i  [Lanes],
  input  logic                    dma_rvalid_i [Lanes],
  output logic                    dma_rready_o [Lanes],
  output logic [DmaAddrWidth-1:0] dma_awaddr_o [Lanes],
  output logic [7:0]              dma_awlen_o  [Lanes],
  output logic                    dma_awvalid_o[Lanes],
  input  logic                    dma_awready_i[Lanes],
  output logic [8*LaneBytes-1:0]  dma_wdata_o  [Lanes],
  output logic [LaneBytes-1:0]    dma_wstrb_o  [Lanes],
  output logic                    dma_wlast_o  [Lanes],
  output logic                    dma_wvalid_o [Lanes],
  input  logic                    dma_wready_i [Lanes],
  input  logic [1:0]              dma_bresp_i  [Lanes],
  input  logic                    dma_bvalid_i [Lanes],
  output logic                    dma_bready_o [Lanes],

  // Each lane's Ethernet port, as AXI4-Stream. A frame being sent never pauses of its own accord.
  input  logic                    link_up_i  [Lanes],
  output logic [8*LaneBytes-1:0]  tx_tdata_o [Lanes],
  output logic [LaneBytes-1:0]    tx_tkeep_o [Lanes],
  output logic                    tx_tlast_o [Lanes],
  output logic                    tx_tvalid_o[Lanes],
  input  logic                    tx_tready_i[Lanes],
  input  logic [8*LaneBytes-1:0]  rx_tdata_i [Lanes],
  input  logic [LaneBytes-1:0]    rx_tkeep_i [Lanes],
  input  logic                    rx_tlast_i [Lanes],
  input  logic                    rx_tuser_i [Lanes],  // With tlast: the FCS was bad.
  input  logic                    rx_tvalid_i[Lanes]
);
  if (Lanes < 1 || Lanes > 8) begin : gen_bad_lanes
    $error("Lanes must be 1 to 8");
  end
  if (Qps > 1024 || Cqs > 1024 || Keys > 2048 || WindowSlots > 131072 || CacheEntries > 4096 ||
      StashEntries > 32768 || PoolEvs > 2048 || DmaAddrWidth > 48) begin : gen_too_large
    $error("A size is beyond what the register map can name");
  end
  if ($countones({Qps, Cqs, Keys, WindowSlots, CacheEntries, StashEntries}) != 6 ||
      $countones(PoolEvs) > 1) begin : gen_bad_size
    $error("Table sizes must be powers of two");
  end

  logic [8:0] idle;
  timestamp_t time_q;
  plane_mask_t link_up, link_up_q;

  always_comb begin
    link_up = '0;
    for (int lane = 0; lane < Lanes; lane++) link_up[lane] = link_up_i[lane];
  end
  always_ff @(posedge clk_i) link_up_q <= link_up;

  // ---- Registers ----

  access_t access;
  settings_write_t qp_write, option_write, key_write, cq_write, profile_write, pool_write;
  init_t init;
  network_config_t network;
  port_config_t ports[Lanes];
  logic [15:0] usid_bits[Lanes];
  options_t options;
  doorbell_t send_doorbell, receive_doorbell;
  cq_doorbell_t cq_doorbell;
  completion_event_t fired;
  hardware_event_t hardware_event;
  transport_counters_t transport_events;
  port_counters_t port_events[Lanes];
  logic [31:0] read_data, path_read_data, alarm, scan_deadline;
  logic path_attention, alarm_set, scan_planned;
  logic [2:0] doorbell_room;
  logic [Lanes+2:0] drained;
  logic register_write, register_read, read_done, consumer_valid, arm_valid;
  logic ready, busy, epoch, fired_taken, event_taken;

  mrc_register_bus #(.Qps(Qps), .Cqs(Cqs)) u_register_bus (
    .clk_i, .rst_i,
    .awaddr_i(reg_awaddr_i), .awvalid_i(reg_awvalid_i), .awready_o(reg_awready_o),
    .wdata_i(reg_wdata_i), .wvalid_i(reg_wvalid_i), .wready_o(reg_wready_o),
    .bresp_o(reg_bresp_o), .bvalid_o(reg_bvalid_o), .bready_i(reg_bready_i),
    .araddr_i(reg_araddr_i), .arvalid_i(reg_arvalid_i), .arready_o(reg_arready_o),
    .rdata_o(reg_rdata_o), .rresp_o(reg_rresp_o), .rvalid_o(reg_rvalid_o), .rready_i(reg_rready_i),
    .room_i(ready && doorbell_room == '1),
    .access_o(access), .write_o(register_write), .read_o(register_read),
    .read_data_i(read_data), .read_done_i(read_done),
    .send_doorbell_o(send_doorbell), .receive_doorbell_o(receive_doorbell),
    .cq_doorbell_o(cq_doorbell), .consumer_valid_o(consumer_valid), .arm_valid_o(arm_valid),
    .idle_o(idle[0])
  );

  mrc_device_registers #(
    .Lanes(Lanes), .DmaAddrWidth(DmaAddrWidth), .Qps(Qps), .Cqs(Cqs), .Keys(Keys),
    .WindowSlots(WindowSlots), .CacheEntries(CacheEntries), .StashEntries(StashEntries),
    .PoolEvs(PoolEvs), .PortMbps(PortMbps), .ClockKhz(ClockKhz),
    .Omitted('{ipv4: !Ipv4, srh: !Srh, nscc: !Nscc, default: '0})
  ) u_device_registers (
    .clk_i, .rst_i, .clear_i(qp_write),
    .access_i(access), .write_i(register_write), .read_i(register_read),
    .read_data_o(read_data), .read_done_o(read_done),
    .ready_i(ready), .busy_i(busy), .time_i, .link_up_i(link_up),
    .path_read_data_i(path_read_data), .path_attention_i(path_attention),
    .alarm_o(alarm), .alarm_set_o(alarm_set),
    .fired_i(fired), .fired_taken_o(fired_taken),
    .event_i(hardware_event), .event_taken_o(event_taken),
    .transport_events_i(transport_events), .port_events_i(port_events),
    .host_interrupt_o(interrupt_o[0]), .firmware_interrupt_o(interrupt_o[1]), .idle_o(idle[1])
  );

  mrc_control #(.Lanes(Lanes), .Qps(Qps), .Cqs(Cqs), .Keys(Keys), .PoolEvs(PoolEvs)) u_control (
    .clk_i, .rst_i, .access_i(access), .write_i(register_write), .ready_o(ready),
    .qp_write_o(qp_write), .option_write_o(option_write), .key_write_o(key_write), .cq_write_o(cq_write),
    .profile_write_o(profile_write), .pool_write_o(pool_write),
    .network_o(network), .port_o(ports), .usid_bits_o(usid_bits), .options_o(options)
  );

  mrc_operations u_operations (
    .clk_i, .rst_i, .access_i(access), .write_i(register_write),
    .init_o(init), .epoch_o(epoch), .drained_i(drained == '1), .busy_o(busy)
  );

  // ---- The transport ----

  rx_packet_t rx_packets[Lanes], request;
  logic [Lanes-1:0] rx_packet_valid, rx_packet_ready;
  qp_t request_qp;
  plane_t request_plane;
  logic [31:0] request_entropy;
  acknowledgement_t ack;
  refusal_t refusal;
  ingress_events_t ingress_events;
  path_feedback_t path_feedback;
  loss_report_t loss_report;
  path_summary_write_t path_summary;
  reply_t other_packet;
  logic path_feedback_valid, loss_report_valid, loss_report_room, endpoint_valid, other_valid, other_ready;
  logic request_known, request_may_write, request_valid, ack_valid, ack_room, refusal_valid;

  mrc_ingress #(.Lanes(Lanes), .Qps(Qps)) u_ingress (
    .clk_i, .rst_i, .qp_write_i(qp_write), .room_i(ready && ack_room && !init.hold),
    .swap_entropy_i(options.swap_entropy), .control_pkey_i(options.control_pkey),
    .packet_i(rx_packets), .packet_valid_i(rx_packet_valid), .packet_ready_o(rx_packet_ready),
    .request_o(request), .request_qp_o(request_qp), .request_plane_o(request_plane),
    .request_entropy_o(request_entropy), .request_known_o(request_known),
    .request_may_write_o(request_may_write),
    .request_valid_o(request_valid), .endpoint_valid_o(endpoint_valid),
    .feedback_o(path_feedback), .feedback_valid_o(path_feedback_valid),
    .ack_o(ack), .ack_valid_o(ack_valid), .refusal_o(refusal), .refusal_valid_o(refusal_valid),
    .events_o(ingress_events), .idle_o(idle[2])
  );

  tx_packet_t tx_packet;
  tx_cookie_t tx_cookie;
  tx_fragment_t fragment;
  lane_report_t reports[Lanes], report;
  logic [(Lanes > 1 ? $clog2(Lanes) : 1)-1:0] report_lane;
  logic [Lanes-1:0] almost_empty, room, reports_valid, reports_ready;
  plane_t tx_packet_plane, fragment_plane;
  outcome_t send_outcome, receive_outcome;
  requester_events_t requester_events;
  logic tx_packet_valid, fragment_valid, report_valid, report_ready, sending;
  logic send_outcome_valid, send_outcome_room, receive_outcome_valid, receive_outcome_room;

  mrc_merge #(.data_t(lane_report_t), .Inputs(Lanes)) u_reports (
    .clk_i, .rst_i, .in_i(reports), .in_valid_i(reports_valid), .in_ready_o(reports_ready),
    .out_o(report), .out_source_o(report_lane), .out_valid_o(report_valid), .out_ready_i(report_ready)
  );

  assign ring_arlen_o = 8'(RequestBytes / RingBytes - 1);

  // A gigabit link is well served by one resend at a time.
  mrc_requester #(
    .Qps(Qps), .Keys(Keys), .WindowSlots(WindowSlots), .CacheEntries(CacheEntries),
    .RingBytes(RingBytes), .DmaAddrWidth(DmaAddrWidth), .Nscc(Nscc),
    .Fetches(LaneBytes > 8 ? 2 * InFlight : InFlight), .Resends(LaneBytes > 8 ? InFlight / 2 : 1)
  ) u_requester (
    .clk_i, .rst_i, .qp_write_i(qp_write), .key_write_i(key_write), .init_i(init), .epoch_i(epoch),
    .profile_write_i(profile_write), .time_i, .sweep_ticks_i(options.sweep_ticks),
    .option_write_i(option_write), .paths_i(path_summary), .sending_o(sending),
    .loss_report_o(loss_report), .loss_report_valid_o(loss_report_valid), .loss_report_room_i(loss_report_room),
    .doorbell_i(send_doorbell), .doorbell_room_o(doorbell_room[0]),
    .araddr_o(ring_araddr_o), .arvalid_o(ring_arvalid_o), .arready_i(ring_arready_i),
    .rdata_i(ring_rdata_i), .rresp_i(ring_rresp_i), .rlast_i(ring_rlast_i),
    .rvalid_i(ring_rvalid_i), .rready_o(ring_rready_o),
    .link_up_i(link_up_q), .almost_empty_i(plane_mask_t'(almost_empty)), .room_i(plane_mask_t'(room)),
    .packet_o(tx_packet), .packet_cookie_o(tx_cookie), .packet_plane_o(tx_packet_plane),
    .packet_valid_o(tx_packet_valid),
    .fragment_o(fragment), .fragment_plane_o(fragment_plane), .fragment_valid_o(fragment_valid),
    .report_i(report), .report_plane_i(plane_t'(report_lane)), .report_valid_i(report_valid),
    .report_ready_o(report_ready),
    .ack_i(ack), .ack_valid_i(ack_valid), .ack_room_o(ack_room),
    .refusal_i(refusal), .refusal_valid_i(refusal_valid),
    .outcome_o(send_outcome), .outcome_valid_o(send_outcome_valid), .outcome_room_i(send_outcome_room),
    .events_o(requester_events), .drained_o(drained[0]),
    .deadline_o(scan_deadline), .deadline_valid_o(scan_planned), .idle_o(idle[3])
  );

  rx_verdict_t verdict;
  commit_t verdict_cookie, commits[Lanes];
  plane_t verdict_plane;
  reply_t reply;
  logic [Lanes-1:0] commit_error, commit_valid, commit_ready, reply_ready, reply_quiet;
  acceptor_events_t acceptor_events;
  reply_events_t reply_events;
  logic verdict_valid, reply_valid, bus_error, completed, completion_dropped;

  mrc_responder #(
    .Lanes(Lanes), .LaneBytes(LaneBytes), .InFlight(InFlight), .Qps(Qps), .Keys(Keys),
    .WindowSlots(WindowSlots), .StashEntries(StashEntries), .DmaAddrWidth(DmaAddrWidth),
    .SteersReplies(PoolEvs != 0 && Lanes > 1)
  ) u_responder (
    .clk_i, .rst_i, .qp_write_i(qp_write), .key_write_i(key_write), .init_i(init), .epoch_i(epoch),
    .nack_beyond_window_i(options.nack_beyond_window), .swap_entropy_i(options.swap_entropy),
    .ack_first_i(options.ack_first), .link_up_i(link_up_q), .sending_i(sending),
    .other_i(other_packet), .other_valid_i(other_valid), .other_ready_o(other_ready),
    .doorbell_i(receive_doorbell), .doorbell_room_o(doorbell_room[1]),
    .packet_i(request), .qp_i(request_qp), .plane_i(request_plane), .entropy_i(request_entropy),
    .known_i(request_known), .may_write_i(request_may_write), .valid_i(request_valid),
    .verdict_o(verdict), .verdict_cookie_o(verdict_cookie), .verdict_plane_o(verdict_plane),
    .verdict_valid_o(verdict_valid),
    .commit_i(commits), .commit_error_i(commit_error), .commit_valid_i(commit_valid),
    .commit_ready_o(commit_ready),
    .reply_o(reply), .reply_valid_o(reply_valid),
    .reply_ready_i(plane_mask_t'(reply_ready)), .reply_quiet_i(plane_mask_t'(reply_quiet)),
    .outcome_o(receive_outcome), .outcome_valid_o(receive_outcome_valid),
    .outcome_room_i(receive_outcome_room),
    .acceptor_events_o(acceptor_events), .reply_events_o(reply_events), .bus_error_o(bus_error),
    .drained_o(drained[1]), .idle_o(idle[4])
  );

  mrc_completions #(
    .Qps(Qps), .Cqs(Cqs), .RingBytes(RingBytes), .DmaAddrWidth(DmaAddrWidth), .InFlight(InFlight)
  ) u_completions (
    .clk_i, .rst_i, .cq_write_i(cq_write), .init_i(init), .epoch_i(epoch),
    .doorbell_i(cq_doorbell), .consumer_valid_i(consumer_valid), .arm_valid_i(arm_valid),
    .doorbell_room_o(doorbell_room[2]),
    .send_i(send_outcome), .send_valid_i(send_outcome_valid), .send_room_o(send_outcome_room),
    .receive_i(receive_outcome), .receive_valid_i(receive_outcome_valid),
    .receive_room_o(receive_outcome_room),
    .awaddr_o(ring_awaddr_o), .awlen_o(ring_awlen_o), .awvalid_o(ring_awvalid_o),
    .awready_i(ring_awready_i), .wdata_o(ring_wdata_o), .wstrb_o(ring_wstrb_o),
    .wlast_o(ring_wlast_o), .wvalid_o(ring_wvalid_o), .wready_i(ring_wready_i),
    .bresp_i(ring_bresp_i), .bvalid_i(ring_bvalid_i), .bready_o(ring_bready_o),
    .fired_o(fired), .fired_taken_i(fired_taken), .event_o(hardware_event), .event_taken_i(event_taken),
    .completed_o(completed), .dropped_o(completion_dropped), .drained_o(drained[2]), .idle_o(idle[5])
  );

  route_request_t route_requests[Lanes];
  route_t route;
  logic [Lanes-1:0] route_request_valid, route_request_ready, route_valid;

  path_operation_t path_operation;
  path_news_t path_news;
  path_result_t path_result;
  path_event_t path_event;
  probe_t probe;
  logic path_operation_valid, path_operation_ready, path_news_valid, path_news_ready;
  logic path_result_valid, probe_valid, probe_room, endpoint_arrived, endpoint_dropped, probed, ev_failed;

  mrc_probe_budget #(.PeriodLog(LaneBytes > 8 ? 6 : 12)) u_probe_budget (
    .clk_i, .rst_i, .time_i(time_q), .probe_i(probe_valid), .room_o(probe_room)
  );

  mrc_path_monitor #(.Lanes(Lanes), .Qps(Qps), .PoolEvs(PoolEvs)) u_path_monitor (
    .clk_i, .rst_i, .qp_write_i(qp_write), .pool_write_i(pool_write), .summary_i(path_summary),
    .swap_entropy_i(options.swap_entropy), .mirror_planes_i(options.mirror_planes),
    .probe_room_i(probe_room),
    .feedback_i(path_feedback), .feedback_valid_i(path_feedback_valid),
    .loss_report_i(loss_report), .loss_report_valid_i(loss_report_valid), .loss_report_room_o(loss_report_room),
    .operation_i(path_operation), .operation_valid_i(path_operation_valid),
    .operation_ready_o(path_operation_ready),
    .news_o(path_news), .news_valid_o(path_news_valid), .news_ready_i(path_news_ready),
    .idle_o(idle[7])
  );

  mrc_path_registers #(.Depth(LaneBytes > 8 ? 128 : 16)) u_path_registers (
    .clk_i, .rst_i, .time_i(time_q),
    .access_i(access), .write_i(register_write), .read_i(register_read),
    .read_data_o(path_read_data), .attention_o(path_attention),
    .operation_o(path_operation), .operation_valid_o(path_operation_valid),
    .operation_ready_i(path_operation_ready),
    .result_i(path_result), .result_valid_i(path_result_valid), .event_i(path_event),
    .arrival_i(request), .arrival_plane_i(request_plane), .arrival_valid_i(endpoint_valid),
    .probe_i(probe), .probe_valid_i(probe_valid),
    .packet_o(other_packet), .packet_valid_o(other_valid), .packet_ready_i(other_ready),
    .arrived_o(endpoint_arrived), .arrival_dropped_o(endpoint_dropped), .probed_o(probed),
    .idle_o(idle[8])
  );

  mrc_spray_scheduler #(
    .Lanes(Lanes), .Qps(Qps), .PoolEvs(PoolEvs), .Ipv4(Ipv4), .Srh(Srh), .Serial(LaneBytes <= 8)
  ) u_spray (
    .clk_i, .rst_i, .qp_write_i(qp_write), .pool_write_i(pool_write), .init_i(init), .time_i(time_q),
    .news_i(path_news), .news_valid_i(path_news_valid), .news_ready_o(path_news_ready),
    .summary_o(path_summary), .probe_o(probe), .probe_valid_o(probe_valid),
    .result_o(path_result), .result_valid_o(path_result_valid), .event_o(path_event),
    .failed_o(ev_failed),
    .option_write_i(option_write), .options_i(options), .usid_bits_i(usid_bits),
    .request_i(route_requests), .request_valid_i(route_request_valid),
    .request_ready_o(route_request_ready), .route_o(route), .route_valid_o(route_valid),
    .idle_o(idle[6])
  );

  mrc_event_map u_event_map (
    .clk_i, .rst_i, .ingress_i(ingress_events), .requester_i(requester_events),
    .acceptor_i(acceptor_events), .replier_i(reply_events), .bus_error_i(bus_error),
    .completed_i(completed), .completion_dropped_i(completion_dropped),
    .endpoint_i(endpoint_arrived), .endpoint_dropped_i(endpoint_dropped), .probed_i(probed),
    .ev_failed_i(ev_failed), .events_o(transport_events)
  );

  // ---- The lanes ----

  logic [Lanes-1:0] tx_idle, rx_idle;

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_lane
    localparam plane_t Plane = plane_t'(lane);
    tx_events_t tx_events;
    rx_events_t rx_events;

    // A control frame gets its addresses as it leaves, and must not get those of the entry's next QP.
    mrc_order_fence u_reply_fence (
      .clk_i, .rst_i, .epoch_i(epoch),
      .begun_i(reply_valid && reply.plane == Plane && reply_ready[lane]),
      .ended_i(route_request_ready[lane] && route_request_valid[lane] && route_requests[lane].control),
      .drained_o(drained[3+lane])
    );

    mrc_lane_tx #(
      .Bytes(LaneBytes), .DmaAddrWidth(DmaAddrWidth), .BufferBytes(BufferBytes), .InFlight(InFlight),
      .cookie_t(tx_cookie_t)
    ) u_tx (
      .clk_i, .rst_i, .network_i(network), .port_i(ports[lane]), .link_up_i(link_up_q[lane]),
      .time_i(time_q),
      .packet_i(tx_packet), .packet_cookie_i(tx_cookie),
      .packet_valid_i(tx_packet_valid && tx_packet_plane == Plane),
      .fragment_i(fragment), .fragment_valid_i(fragment_valid && fragment_plane == Plane),
      .room_o(room[lane]), .almost_empty_o(almost_empty[lane]),
      .control_i(reply.control), .control_valid_i(reply_valid && reply.plane == Plane),
      .control_ready_o(reply_ready[lane]), .control_quiet_o(reply_quiet[lane]),
      .route_request_o(route_requests[lane]), .route_request_valid_o(route_request_valid[lane]),
      .route_request_ready_i(route_request_ready[lane]),
      .route_i(route), .route_valid_i(route_valid[lane]),
      .report_o(reports[lane].report), .report_qp_o(reports[lane].qp),
      .report_rtx_o(reports[lane].rtx), .report_cookie_o(reports[lane].cookie),
      .report_valid_o(reports_valid[lane]), .report_ready_i(reports_ready[lane]),
      .dma_araddr_o(dma_araddr_o[lane]), .dma_arlen_o(dma_arlen_o[lane]),
      .dma_arvalid_o(dma_arvalid_o[lane]), .dma_arready_i(dma_arready_i[lane]),
      .dma_rdata_i(dma_rdata_i[lane]), .dma_rresp_i(dma_rresp_i[lane]),
      .dma_rlast_i(dma_rlast_i[lane]), .dma_rvalid_i(dma_rvalid_i[lane]),
      .dma_rready_o(dma_rready_o[lane]),
      .tx_tdata_o(tx_tdata_o[lane]), .tx_tkeep_o(tx_tkeep_o[lane]), .tx_tlast_o(tx_tlast_o[lane]),
      .tx_tvalid_o(tx_tvalid_o[lane]), .tx_tready_i(tx_tready_i[lane]),
      .events_o(tx_events), .idle_o(tx_idle[lane])
    );

    mrc_lane_rx #(
      .Bytes(LaneBytes), .DmaAddrWidth(DmaAddrWidth), .BufferBytes(BufferBytes), .InFlight(InFlight),
      .Ipv4(Ipv4), .Srh(Srh), .cookie_t(commit_t)
    ) u_rx (
      .clk_i, .rst_i, .network_i(network), .mac_i(ports[lane].mac), .time_i(time_q),
      .rx_tdata_i(rx_tdata_i[lane]), .rx_tkeep_i(rx_tkeep_i[lane]), .rx_tlast_i(rx_tlast_i[lane]),
      .rx_tuser_i(rx_tuser_i[lane]), .rx_tvalid_i(rx_tvalid_i[lane]),
      .packet_o(rx_packets[lane]), .packet_valid_o(rx_packet_valid[lane]),
      .packet_ready_i(rx_packet_ready[lane]),
      .verdict_i(verdict), .verdict_cookie_i(verdict_cookie),
      .verdict_valid_i(verdict_valid && verdict_plane == Plane),
      .commit_cookie_o(commits[lane]), .commit_error_o(commit_error[lane]),
      .commit_valid_o(commit_valid[lane]), .commit_ready_i(commit_ready[lane]),
      .dma_awaddr_o(dma_awaddr_o[lane]), .dma_awlen_o(dma_awlen_o[lane]),
      .dma_awvalid_o(dma_awvalid_o[lane]), .dma_awready_i(dma_awready_i[lane]),
      .dma_wdata_o(dma_wdata_o[lane]), .dma_wstrb_o(dma_wstrb_o[lane]),
      .dma_wlast_o(dma_wlast_o[lane]), .dma_wvalid_o(dma_wvalid_o[lane]),
      .dma_wready_i(dma_wready_i[lane]), .dma_bresp_i(dma_bresp_i[lane]),
      .dma_bvalid_i(dma_bvalid_i[lane]), .dma_bready_o(dma_bready_o[lane]),
      .events_o(rx_events), .idle_o(rx_idle[lane])
    );

    assign port_events[lane] = '{
        tx_frames: tx_events.tx_frames, tx_link_down: tx_events.tx_link_down,
        rx_frames: rx_events.rx_frames, rx_bad_fcs: rx_events.rx_bad_fcs,
        rx_not_ours: rx_events.rx_not_ours, rx_malformed: rx_events.rx_malformed,
        rx_bad_icrc: rx_events.rx_bad_icrc, rx_overflow: rx_events.rx_overflow
    };
  end

  // ---- Idle ----

  // Registered flags, interrupts and counter pulses settle within a few cycles of the last work.
  logic quiet;
  logic [5:0] quiet_q;

  assign quiet = idle == '1 && tx_idle == '1 && rx_idle == '1 && ready && !busy;
  assign idle_o = quiet && quiet_q[5] && link_up_q == link_up;

  logic alarm_first_q;
  assign deadline_valid_o = scan_planned || alarm_set;
  assign deadline_o = alarm_first_q ? alarm : scan_deadline;

  always_ff @(posedge clk_i) begin
    alarm_first_q <= alarm_set && (!scan_planned || signed'(alarm - scan_deadline) < 0);
    time_q  <= timestamp_t'(time_i);
    quiet_q <= quiet && !rst_i && link_up_q == link_up ? {quiet_q[4:0], 1'b1} : '0;
  end
endmodule
