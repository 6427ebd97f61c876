`include "mrc_axi.svh"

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
  parameter int unsigned RingBytes    = 64,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned Qps          = 1024,
  parameter int unsigned Cqs          = 1024,
  parameter int unsigned Keys         = 2048,
  parameter int unsigned WindowSlots  = 131072,
  parameter int unsigned CacheEntries = 4096,
  parameter int unsigned StashEntries = 16384,
  parameter int unsigned PoolEvs      = 2048,   // For explicit and generated EVs, or 0 for none.
  parameter int unsigned BufferBytes  = 32768,  // Of received payload, in each lane.
  parameter int unsigned InFlight     = 64,     // Received packets whose DMA each lane overlaps.
  parameter bit          Ipv4         = 1'b1,   // A small FPGA may do without these three.
  parameter bit          Srh          = 1'b1,
  parameter bit          Nscc         = 1'b1,
  parameter int unsigned PortMbps     = 100000,  // These two are only reported to software.
  parameter int unsigned ClockKhz     = 250000,

  // The rest trade area or clock rate for packet rate. Their defaults suit a gigabit lane of up to
  // 8 bytes on a small FPGA, and otherwise a lane of 100 Gb/s.
  //
  // One QP sends, and one CQ completes, in every second cycle, and one QP receives in every cycle.
  // A single lane has no use for it.
  parameter bit          BackToBack      = Lanes * LaneBytes > 64,
  // Reads of the send rings in flight, and how many of those may be for resends.
  parameter int unsigned Fetches         = LaneBytes > 8 ? 2 * InFlight : InFlight,
  parameter int unsigned Resends         = LaneBytes > 8 ? InFlight / 2 : 1,
  // Received packets that each lane can hold until they are in memory.
  parameter int unsigned ReceivePlaces   = LaneBytes > 8 ? 4 * InFlight : InFlight,
  // Trimmed and refused packets that may wait in each lane for their NACKs. With 0, a lane queues
  // two packets of any kind.
  parameter int unsigned QueuedRefusals  = LaneBytes > 4 ? 2048 : 0,
  // Record packets apart from the reorder buffer, which takes six cycles for one of the same QP.
  parameter bit          Recorder        = LaneBytes > 8 || BackToBack,
  // NACKs that may wait for their lanes.
  parameter int unsigned QueuedNacks     = LaneBytes > 8 ? 32 : 1,
  // The payload and the packets that each lane may be reading or have waiting to leave, and whether
  // it uses only as much of that buffer as the host's latency calls for. With more packets than
  // the peer has places, a sender could outrun it.
  parameter int unsigned TxBufferBytes   = LaneBytes > 8 ? 4 * BufferBytes : BufferBytes,
  parameter int unsigned TxPackets       = LaneBytes > 8 ? 3 * InFlight : InFlight,
  parameter bit          LimitReads      = LaneBytes > 8,
  // Frames whose routes a lane awaits at once. A narrow lane's frame outlasts a route's delay.
  parameter int unsigned FramesAhead     = LaneBytes > 8 ? 4 : 1,
  // Control frames that may wait in each lane.
  parameter int unsigned ControlFrames   = LaneBytes > 8 ? 64 : 32,
  // Cycles for which a transport ACK leaves a busy lane to SACKs: the time of 8 KiB.
  parameter int unsigned AckDelay        = 8192 / LaneBytes,
  // The period of the budget for probes, and the unit of a QP's silence, as a power of two ticks.
  parameter int unsigned ProbePeriodLog  = LaneBytes > 8 ? 6 : 12,
  // Path events, and endpoint packets, that may wait for firmware.
  parameter int unsigned PathQueueDepth  = LaneBytes > 8 ? 128 : 16,
  // SACKs that may wait for the path monitor. All but 16 places are for the answers to probes.
  parameter int unsigned PathSacks       = LaneBytes > 8 ? 512 : 16,
  // One more pipeline stage in path health, for a table that spans many RAMs.
  parameter bit          LargePathTable  = Qps >= 512,
  // Give one QP double turns, so that messages that start together do not end together.
  parameter bit          StaggerEnds     = LaneBytes > 8,
  // Cycles to read the table of outstanding packets: 1, or 4 with registers round its RAMs.
  parameter int unsigned SlotLatency     = table_latency(WindowSlots) > 1 ? 4 : 1,
  // Serve the timers that may be due ahead of the round of all QPs.
  parameter bit          FindsOverdue    = Qps > 16,
  // On a QP that has been losing packets, resend a message's last ones sooner.
  parameter bit          EagerTails      = LaneBytes > 8,
  // Merge a QP's SACKs while they wait for congestion control, so that none is dropped.
  parameter bit          MergeSacks      = LaneBytes > 8,
  // Read a frame's route a word at a time, which saves block RAM.
  parameter bit          SerialRoutes    = LaneBytes <= 8,
  // One more pipeline stage in path health, and one in the completer, for slow block RAM.
  parameter bit          PathGroupStage  = LaneBytes <= 8,
  parameter bit          CompleterStage  = RingBytes <= 8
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
  // The causes of interrupt_o[0], for a bridge that sends a message at each rising edge.
  output logic [2:0]              vectors_o,

  // AXI4 master that reads send requests, and writes completions and events.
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
  if (Lanes < 1 || Lanes > $bits(plane_mask_t)) begin : gen_bad_lanes
    $error("Lanes must be 1 to 8");
  end
  if (Qps > 2 ** $bits(qp_t) || Cqs > 2 ** $bits(cq_t) || Keys > 2 ** $bits(key_index_t) ||
      WindowSlots > 2 ** $bits(slot_t) || CacheEntries > 2 ** $bits(cache_entry_t) ||
      StashEntries > 2 ** $bits(stash_index_t) || PoolEvs > 2 ** $bits(uplink_t) ||
      DmaAddrWidth > $bits(dma_addr_t)) begin : gen_too_large
    $error("A size is beyond what the register map can name");
  end
  if ($countones({Qps, Cqs, Keys, WindowSlots, CacheEntries, StashEntries}) != 6 ||
      $countones(PoolEvs) > 1) begin : gen_bad_size
    $error("Table sizes must be powers of two");
  end

  // ---- The buses, as structs ----

  `MRC_AXI_TYPES(ring, DmaAddrWidth, RingBytes)
  `MRC_AXI_TYPES(dma, DmaAddrWidth, LaneBytes)

  localparam int unsigned Host = 0, Firmware = 1;

  register_request_t register_requests[2];
  register_response_t register_responses[2];
  ring_request_t ring_request;
  ring_response_t ring_response;
  dma_request_t dma_requests[Lanes];
  dma_response_t dma_responses[Lanes];

  for (genvar port = Host; port <= Firmware; port++) begin : gen_register_port
    assign register_requests[port].aw_addr  = reg_awaddr_i[port];
    assign register_requests[port].aw_valid = reg_awvalid_i[port];
    assign register_requests[port].w_data   = reg_wdata_i[port];
    assign register_requests[port].w_valid  = reg_wvalid_i[port];
    assign register_requests[port].b_ready  = reg_bready_i[port];
    assign register_requests[port].ar_addr  = reg_araddr_i[port];
    assign register_requests[port].ar_valid = reg_arvalid_i[port];
    assign register_requests[port].r_ready  = reg_rready_i[port];

    assign reg_awready_o[port] = register_responses[port].aw_ready;
    assign reg_wready_o[port]  = register_responses[port].w_ready;
    assign reg_bresp_o[port]   = register_responses[port].b_resp;
    assign reg_bvalid_o[port]  = register_responses[port].b_valid;
    assign reg_arready_o[port] = register_responses[port].ar_ready;
    assign reg_rdata_o[port]   = register_responses[port].r_data;
    assign reg_rresp_o[port]   = register_responses[port].r_resp;
    assign reg_rvalid_o[port]  = register_responses[port].r_valid;
  end

  assign ring_araddr_o  = ring_request.read.ar.addr;
  assign ring_arlen_o   = ring_request.read.ar.len;
  assign ring_arvalid_o = ring_request.read.ar_valid;
  assign ring_rready_o  = ring_request.read.r_ready;
  assign ring_awaddr_o  = ring_request.write.aw.addr;
  assign ring_awlen_o   = ring_request.write.aw.len;
  assign ring_awvalid_o = ring_request.write.aw_valid;
  assign ring_wdata_o   = ring_request.write.w.data;
  assign ring_wstrb_o   = ring_request.write.w.strb;
  assign ring_wlast_o   = ring_request.write.w.last;
  assign ring_wvalid_o  = ring_request.write.w_valid;
  assign ring_bready_o  = ring_request.write.b_ready;

  assign ring_response.read.ar_ready  = ring_arready_i;
  assign ring_response.read.r.data    = ring_rdata_i;
  assign ring_response.read.r.resp    = ring_rresp_i;
  assign ring_response.read.r.last    = ring_rlast_i;
  assign ring_response.read.r_valid   = ring_rvalid_i;
  assign ring_response.write.aw_ready = ring_awready_i;
  assign ring_response.write.w_ready  = ring_wready_i;
  assign ring_response.write.b_resp   = ring_bresp_i;
  assign ring_response.write.b_valid  = ring_bvalid_i;

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_dma_port
    assign dma_araddr_o[lane]  = dma_requests[lane].read.ar.addr;
    assign dma_arlen_o[lane]   = dma_requests[lane].read.ar.len;
    assign dma_arvalid_o[lane] = dma_requests[lane].read.ar_valid;
    assign dma_rready_o[lane]  = dma_requests[lane].read.r_ready;
    assign dma_awaddr_o[lane]  = dma_requests[lane].write.aw.addr;
    assign dma_awlen_o[lane]   = dma_requests[lane].write.aw.len;
    assign dma_awvalid_o[lane] = dma_requests[lane].write.aw_valid;
    assign dma_wdata_o[lane]   = dma_requests[lane].write.w.data;
    assign dma_wstrb_o[lane]   = dma_requests[lane].write.w.strb;
    assign dma_wlast_o[lane]   = dma_requests[lane].write.w.last;
    assign dma_wvalid_o[lane]  = dma_requests[lane].write.w_valid;
    assign dma_bready_o[lane]  = dma_requests[lane].write.b_ready;

    assign dma_responses[lane].read.ar_ready  = dma_arready_i[lane];
    assign dma_responses[lane].read.r.data    = dma_rdata_i[lane];
    assign dma_responses[lane].read.r.resp    = dma_rresp_i[lane];
    assign dma_responses[lane].read.r.last    = dma_rlast_i[lane];
    assign dma_responses[lane].read.r_valid   = dma_rvalid_i[lane];
    assign dma_responses[lane].write.aw_ready = dma_awready_i[lane];
    assign dma_responses[lane].write.w_ready  = dma_wready_i[lane];
    assign dma_responses[lane].write.b_resp   = dma_bresp_i[lane];
    assign dma_responses[lane].write.b_valid  = dma_bvalid_i[lane];
  end

  // ---- What every block shares ----

  typedef struct packed {
    logic register_bus, device_registers, ingress, requester, responder, completions;
    logic spray, path_monitor, path_registers;
  } idle_t;
  typedef struct packed {logic requester, responder, completions;} engines_t;

  idle_t idle;
  engines_t doorbell_room, drained;
  logic [Lanes-1:0] lane_idle, lane_drained;
  timestamp_t time_q;
  plane_mask_t link_up, link_up_q;

  always_comb begin
    link_up = '0;
    for (int lane = 0; lane < Lanes; lane++) link_up[lane] = link_up_i[lane];
  end
  always_ff @(posedge clk_i) link_up_q <= link_up;

  // ---- Registers ----

  access_t access;
  settings_write_t qp_write, send_qp_write, option_write, key_write, cq_write;
  settings_write_t profile_write, pool_write;
  init_t init;
  network_config_t network;
  port_config_t ports[Lanes];
  logic [15:0] usid_bits[Lanes];
  options_t options;
  doorbell_t send_doorbell, receive_doorbell;
  cq_doorbell_t cq_doorbell;
  event_status_t event_status;
  hardware_event_t hardware_event;
  transport_counters_t transport_events;
  port_counters_t port_events[Lanes];
  logic [31:0] read_data, path_read_data, alarm, scan_deadline;
  logic path_attention, alarm_set, scan_planned;
  logic register_write, register_read, read_done, consumer_valid, arm_valid;
  logic ready, busy, epoch, resetting, event_taken;

  mrc_register_bus #(.Qps(Qps), .Cqs(Cqs)) u_register_bus (
    .clk_i, .rst_i,
    .request_i(register_requests), .response_o(register_responses),
    .room_i(ready && doorbell_room == '1),
    .access_o(access), .write_o(register_write), .read_o(register_read),
    .read_data_i(read_data), .read_done_i(read_done),
    .send_doorbell_o(send_doorbell), .receive_doorbell_o(receive_doorbell),
    .cq_doorbell_o(cq_doorbell), .consumer_valid_o(consumer_valid), .arm_valid_o(arm_valid),
    .idle_o(idle.register_bus)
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
    .event_status_i(event_status), .resetting_o(resetting), .vectors_o,
    .event_i(hardware_event), .event_taken_o(event_taken),
    .transport_events_i(transport_events), .port_events_i(port_events),
    .host_interrupt_o(interrupt_o[Host]), .firmware_interrupt_o(interrupt_o[Firmware]),
    .idle_o(idle.device_registers)
  );

  mrc_control #(.Lanes(Lanes), .Qps(Qps), .Cqs(Cqs), .Keys(Keys), .PoolEvs(PoolEvs)) u_control (
    .clk_i, .rst_i, .access_i(access), .write_i(register_write), .ready_o(ready),
    .qp_write_o(qp_write), .send_qp_write_o(send_qp_write), .option_write_o(option_write),
    .key_write_o(key_write), .cq_write_o(cq_write),
    .profile_write_o(profile_write), .pool_write_o(pool_write),
    .network_o(network), .port_o(ports), .usid_bits_o(usid_bits), .options_o(options)
  );

  mrc_operations u_operations (
    .clk_i, .rst_i, .access_i(access), .write_i(register_write),
    .init_o(init), .epoch_o(epoch), .drained_i(drained == '1 && lane_drained == '1), .busy_o(busy)
  );

  // ---- The transport ----

  rx_packet_t rx_packets[Lanes], request;
  logic [Lanes-1:0] rx_packet_valid, rx_packet_ready;
  qp_t request_qp;
  plane_t request_plane;
  logic [31:0] request_entropy;
  acknowledgement_t ack;
  nack_report_t nack;
  ingress_events_t ingress_events;
  path_feedback_t path_feedback;
  loss_report_t loss_report;
  path_summary_write_t path_summary;
  reply_t other_packet;
  logic path_feedback_valid, loss_report_valid, loss_report_room;
  logic endpoint_valid, other_valid, other_ready;
  logic request_known, request_may_write, request_valid, ack_valid, ack_room, nack_valid;

  mrc_ingress #(.Lanes(Lanes), .Qps(Qps), .BackToBack(BackToBack)) u_ingress (
    .clk_i, .rst_i, .qp_write_i(qp_write), .room_i(ready && ack_room && !init.hold),
    .swap_entropy_i(options.swap_entropy), .control_pkey_i(options.control_pkey),
    .packet_i(rx_packets), .packet_valid_i(rx_packet_valid), .packet_ready_o(rx_packet_ready),
    .request_o(request), .request_qp_o(request_qp), .request_plane_o(request_plane),
    .request_entropy_o(request_entropy), .request_known_o(request_known),
    .request_may_write_o(request_may_write),
    .request_valid_o(request_valid), .endpoint_valid_o(endpoint_valid),
    .feedback_o(path_feedback), .feedback_valid_o(path_feedback_valid),
    .ack_o(ack), .ack_valid_o(ack_valid), .nack_o(nack), .nack_valid_o(nack_valid),
    .events_o(ingress_events), .idle_o(idle.ingress)
  );

  tx_packet_t tx_packet;
  tx_cookie_t tx_cookie;
  tx_fragment_t fragment;
  inline_row_t inline_row;
  lane_report_t reports[Lanes], report;
  logic [(Lanes > 1 ? $clog2(Lanes) : 1)-1:0] report_lane;
  logic [Lanes-1:0] almost_empty, room, reports_valid, reports_ready;
  plane_t tx_packet_plane, fragment_plane, inline_plane;
  outcome_t send_outcome, receive_outcome;
  requester_events_t requester_events;
  logic tx_packet_valid, fragment_valid, inline_valid, report_valid, report_ready, sending;
  logic send_outcome_valid, send_outcome_room, receive_outcome_valid, receive_outcome_room;

  mrc_merge #(.data_t(lane_report_t), .Inputs(Lanes)) u_reports (
    .clk_i, .rst_i, .in_i(reports), .in_valid_i(reports_valid), .in_ready_o(reports_ready),
    .out_o(report), .out_source_o(report_lane), .out_valid_o(report_valid),
    .out_ready_i(report_ready)
  );

  mrc_requester #(
    .Qps(Qps), .Keys(Keys), .WindowSlots(WindowSlots), .CacheEntries(CacheEntries),
    .LaneBytes(LaneBytes), .RingBytes(RingBytes), .DmaAddrWidth(DmaAddrWidth), .Nscc(Nscc),
    .Fetches(Fetches), .Resends(Resends), .BackToBack(BackToBack), .CompleterStage(CompleterStage),
    .SlotLatency(SlotLatency), .FindsOverdue(FindsOverdue), .EagerTails(EagerTails),
    .MergeSacks(MergeSacks), .StaggerEnds(StaggerEnds),
    .read_request_t(ring_read_request_t), .read_response_t(ring_read_response_t)
  ) u_requester (
    .clk_i, .rst_i, .qp_write_i(send_qp_write), .key_write_i(key_write), .init_i(init),
    .epoch_i(epoch), .profile_write_i(profile_write), .time_i,
    .scan_ticks_i(options.scan_ticks), .option_write_i(option_write),
    .paths_i(path_summary), .sending_o(sending),
    .loss_report_o(loss_report), .loss_report_valid_o(loss_report_valid),
    .loss_report_room_i(loss_report_room),
    .doorbell_i(send_doorbell), .doorbell_room_o(doorbell_room.requester),
    .ring_request_o(ring_request.read), .ring_response_i(ring_response.read),
    .link_up_i(link_up_q), .almost_empty_i(plane_mask_t'(almost_empty)),
    .room_i(plane_mask_t'(room)),
    .packet_o(tx_packet), .packet_cookie_o(tx_cookie), .packet_plane_o(tx_packet_plane),
    .packet_valid_o(tx_packet_valid),
    .fragment_o(fragment), .fragment_plane_o(fragment_plane), .fragment_valid_o(fragment_valid),
    .inline_row_o(inline_row), .inline_plane_o(inline_plane), .inline_valid_o(inline_valid),
    .report_i(report), .report_plane_i(plane_t'(report_lane)), .report_valid_i(report_valid),
    .report_ready_o(report_ready),
    .ack_i(ack), .ack_valid_i(ack_valid), .ack_room_o(ack_room),
    .nack_i(nack), .nack_valid_i(nack_valid),
    .outcome_o(send_outcome), .outcome_valid_o(send_outcome_valid),
    .outcome_room_i(send_outcome_room),
    .events_o(requester_events), .drained_o(drained.requester),
    .deadline_o(scan_deadline), .deadline_valid_o(scan_planned), .idle_o(idle.requester)
  );

  rx_verdict_t verdict;
  commit_t verdict_cookie, commits[Lanes];
  plane_t verdict_plane;
  reply_t reply;
  logic [Lanes-1:0] commit_error, commit_valid, commit_ready, reply_ready, reply_quiet, sack_room;
  acceptor_events_t acceptor_events;
  reply_events_t reply_events;
  logic verdict_valid, reply_valid, nack_room, bus_error, completed, completion_dropped;

  mrc_responder #(
    .Lanes(Lanes), .InFlight(ReceivePlaces), .Qps(Qps), .Keys(Keys),
    .Recorder(Recorder), .BackToBack(BackToBack),
    .WindowSlots(WindowSlots), .StashEntries(StashEntries), .DmaAddrWidth(DmaAddrWidth),
    .QueuedNacks(QueuedNacks), .AckDelay(AckDelay), .SteersReplies(PoolEvs != 0 && Lanes > 1)
  ) u_responder (
    .clk_i, .rst_i, .qp_write_i(qp_write), .key_write_i(key_write), .init_i(init), .epoch_i(epoch),
    .nack_beyond_window_i(options.nack_beyond_window), .swap_entropy_i(options.swap_entropy),
    .ack_first_i(options.ack_first), .link_up_i(link_up_q), .sending_i(sending),
    .other_i(other_packet), .other_valid_i(other_valid), .other_ready_o(other_ready),
    .doorbell_i(receive_doorbell), .doorbell_room_o(doorbell_room.responder),
    .packet_i(request), .qp_i(request_qp), .plane_i(request_plane), .entropy_i(request_entropy),
    .known_i(request_known), .may_write_i(request_may_write), .valid_i(request_valid),
    .verdict_o(verdict), .verdict_cookie_o(verdict_cookie), .verdict_plane_o(verdict_plane),
    .verdict_valid_o(verdict_valid),
    .commit_i(commits), .commit_error_i(commit_error), .commit_valid_i(commit_valid),
    .commit_ready_o(commit_ready),
    .reply_o(reply), .reply_valid_o(reply_valid),
    .reply_ready_i(plane_mask_t'(reply_ready)), .reply_quiet_i(plane_mask_t'(reply_quiet)),
    .sack_room_i(plane_mask_t'(sack_room)), .nack_room_o(nack_room),
    .outcome_o(receive_outcome), .outcome_valid_o(receive_outcome_valid),
    .outcome_room_i(receive_outcome_room),
    .acceptor_events_o(acceptor_events), .reply_events_o(reply_events), .bus_error_o(bus_error),
    .drained_o(drained.responder), .idle_o(idle.responder)
  );

  mrc_completions #(
    .Qps(Qps), .Cqs(Cqs), .RingBytes(RingBytes), .DmaAddrWidth(DmaAddrWidth),
    .InFlight(BackToBack ? 4 * InFlight : InFlight), .BackToBack(BackToBack),
    .write_request_t(ring_write_request_t), .write_response_t(ring_write_response_t)
  ) u_completions (
    .clk_i, .rst_i, .cq_write_i(cq_write), .init_i(init), .epoch_i(epoch),
    .doorbell_i(cq_doorbell), .consumer_valid_i(consumer_valid), .arm_valid_i(arm_valid),
    .doorbell_room_o(doorbell_room.completions),
    .send_i(send_outcome), .send_valid_i(send_outcome_valid), .send_room_o(send_outcome_room),
    .receive_i(receive_outcome), .receive_valid_i(receive_outcome_valid),
    .receive_room_o(receive_outcome_room),
    .ring_request_o(ring_request.write), .ring_response_i(ring_response.write),
    .access_i(access), .write_i(register_write), .resetting_i(resetting),
    .event_status_o(event_status), .event_o(hardware_event), .event_taken_i(event_taken),
    .completed_o(completed), .dropped_o(completion_dropped), .drained_o(drained.completions),
    .idle_o(idle.completions)
  );

  route_request_t route_requests[Lanes];
  route_t route;
  logic [Lanes-1:0] route_request_valid, route_request_ready, route_valid;

  path_operation_t path_operation;
  path_job_t path_job;
  path_result_t path_result;
  path_event_t path_event;
  health_choice_t health_choice;
  probe_t probe;
  logic path_operation_valid, path_operation_ready, path_job_valid, path_job_ready;
  logic path_result_valid, probe_valid, probe_room, probe_queue_room, endpoint_arrived;
  logic endpoint_dropped, probed, ev_failed;

  mrc_probe_budget #(.PeriodLog(ProbePeriodLog)) u_probe_budget (
    .clk_i, .rst_i, .time_i(time_q), .probe_i(probe_valid), .room_o(probe_room)
  );

  mrc_path_monitor #(
    .Lanes(Lanes), .Qps(Qps), .PoolEvs(PoolEvs), .Depth(PathSacks), .TimeUnitLog(ProbePeriodLog)
  ) u_path_monitor (
    .clk_i, .rst_i, .qp_write_i(qp_write), .pool_write_i(pool_write), .summary_i(path_summary),
    .swap_entropy_i(options.swap_entropy), .mirror_planes_i(options.mirror_planes),
    .time_i(time_q), .probe_room_i(probe_room && probe_queue_room),
    .feedback_i(path_feedback), .feedback_valid_i(path_feedback_valid),
    .loss_report_i(loss_report), .loss_report_valid_i(loss_report_valid),
    .loss_report_room_o(loss_report_room),
    .operation_i(path_operation), .operation_valid_i(path_operation_valid),
    .operation_ready_o(path_operation_ready),
    .job_o(path_job), .job_valid_o(path_job_valid), .job_ready_i(path_job_ready),
    .idle_o(idle.path_monitor)
  );

  mrc_path_registers #(.Depth(PathQueueDepth)) u_path_registers (
    .clk_i, .rst_i, .time_i(time_q),
    .access_i(access), .write_i(register_write), .read_i(register_read),
    .read_data_o(path_read_data), .attention_o(path_attention),
    .operation_o(path_operation), .operation_valid_o(path_operation_valid),
    .operation_ready_i(path_operation_ready),
    .result_i(path_result), .result_valid_i(path_result_valid), .event_i(path_event),
    .arrival_i(request), .arrival_plane_i(request_plane), .arrival_valid_i(endpoint_valid),
    .probe_i(probe), .probe_valid_i(probe_valid), .probe_room_o(probe_queue_room),
    .health_choice_o(health_choice),
    .packet_o(other_packet), .packet_valid_o(other_valid), .packet_ready_i(other_ready),
    .arrived_o(endpoint_arrived), .arrival_dropped_o(endpoint_dropped), .probed_o(probed),
    .idle_o(idle.path_registers)
  );

  mrc_spray_scheduler #(
    .Lanes(Lanes), .Qps(Qps), .PoolEvs(PoolEvs), .Ipv4(Ipv4), .Srh(Srh),
    .Serial(SerialRoutes), .GroupStage(PathGroupStage), .LargeTable(LargePathTable)
  ) u_spray (
    .clk_i, .rst_i, .qp_write_i(qp_write), .pool_write_i(pool_write), .init_i(init),
    .health_choice_i(health_choice), .time_i(time_q),
    .job_i(path_job), .job_valid_i(path_job_valid), .job_ready_o(path_job_ready),
    .summary_o(path_summary), .probe_o(probe), .probe_valid_o(probe_valid),
    .result_o(path_result), .result_valid_o(path_result_valid), .event_o(path_event),
    .failed_o(ev_failed),
    .option_write_i(option_write), .options_i(options), .usid_bits_i(usid_bits),
    .request_i(route_requests), .request_valid_i(route_request_valid),
    .request_ready_o(route_request_ready), .route_o(route), .route_valid_o(route_valid),
    .idle_o(idle.spray)
  );

  mrc_event_map u_event_map (
    .clk_i, .rst_i, .ingress_i(ingress_events), .requester_i(requester_events),
    .acceptor_i(acceptor_events), .replier_i(reply_events), .bus_error_i(bus_error),
    .completed_i(completed), .completion_dropped_i(completion_dropped),
    .endpoint_i(endpoint_arrived), .endpoint_dropped_i(endpoint_dropped), .probed_i(probed),
    .ev_failed_i(ev_failed), .events_o(transport_events)
  );

  // ---- The lanes ----

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_lane
    mrc_lane #(
      .Bytes(LaneBytes), .DmaAddrWidth(DmaAddrWidth), .BufferBytes(BufferBytes),
      .TxBufferBytes(TxBufferBytes), .TxPackets(TxPackets), .LimitReads(LimitReads),
      .FramesAhead(FramesAhead),
      .ControlFrames(ControlFrames), .Ipv4(Ipv4), .Srh(Srh),
      .ReceivePlaces(ReceivePlaces), .QueuedRefusals(QueuedRefusals),
      .ReceiveBacklog(ReceivePlaces / Lanes),
      .read_request_t(dma_read_request_t), .read_response_t(dma_read_response_t),
      .write_request_t(dma_write_request_t), .write_response_t(dma_write_response_t)
    ) u_lane (
      .clk_i, .rst_i, .plane_i(plane_t'(lane)), .network_i(network), .port_i(ports[lane]),
      .link_up_i(link_up_q[lane]), .time_i(time_q), .epoch_i(epoch),
      .tx_packet_i(tx_packet), .tx_cookie_i(tx_cookie), .tx_packet_plane_i(tx_packet_plane),
      .tx_packet_valid_i(tx_packet_valid),
      .fragment_i(fragment), .fragment_plane_i(fragment_plane), .fragment_valid_i(fragment_valid),
      .inline_row_i(inline_row), .inline_plane_i(inline_plane), .inline_valid_i(inline_valid),
      .room_o(room[lane]), .almost_empty_o(almost_empty[lane]),
      .report_o(reports[lane]), .report_valid_o(reports_valid[lane]),
      .report_ready_i(reports_ready[lane]),
      .reply_i(reply), .reply_valid_i(reply_valid),
      .reply_ready_o(reply_ready[lane]), .reply_quiet_o(reply_quiet[lane]),
      .sack_room_o(sack_room[lane]), .nack_room_i(nack_room),
      .route_request_o(route_requests[lane]), .route_request_valid_o(route_request_valid[lane]),
      .route_request_ready_i(route_request_ready[lane]),
      .route_i(route), .route_valid_i(route_valid[lane]),
      .rx_packet_o(rx_packets[lane]), .rx_packet_valid_o(rx_packet_valid[lane]),
      .rx_packet_ready_i(rx_packet_ready[lane]),
      .verdict_i(verdict), .verdict_cookie_i(verdict_cookie), .verdict_plane_i(verdict_plane),
      .verdict_valid_i(verdict_valid),
      .commit_o(commits[lane]), .commit_error_o(commit_error[lane]),
      .commit_valid_o(commit_valid[lane]), .commit_ready_i(commit_ready[lane]),
      .read_request_o(dma_requests[lane].read), .read_response_i(dma_responses[lane].read),
      .write_request_o(dma_requests[lane].write), .write_response_i(dma_responses[lane].write),
      .tx_tdata_o(tx_tdata_o[lane]), .tx_tkeep_o(tx_tkeep_o[lane]), .tx_tlast_o(tx_tlast_o[lane]),
      .tx_tvalid_o(tx_tvalid_o[lane]), .tx_tready_i(tx_tready_i[lane]),
      .rx_tdata_i(rx_tdata_i[lane]), .rx_tkeep_i(rx_tkeep_i[lane]), .rx_tlast_i(rx_tlast_i[lane]),
      .rx_tuser_i(rx_tuser_i[lane]), .rx_tvalid_i(rx_tvalid_i[lane]),
      .events_o(port_events[lane]), .drained_o(lane_drained[lane]), .idle_o(lane_idle[lane])
    );
  end

  // ---- Idle ----

  // Registered flags, interrupts and counter pulses settle within a few cycles of the last work.
  logic quiet;
  logic [5:0] quiet_q;

  assign quiet = idle == '1 && lane_idle == '1 && ready && !busy;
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
