// The blocks behind the two register ports, joined as in mrc_nic, with their structs taken apart.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_registers_bench
  import mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
  import mrc_responder_pkg::*, mrc_bench_pkg::*;
(
  input  logic        clk_i, rst_i, room_i, drained_i,
  input  int unsigned time_i, link_up_i,
  output logic        ready_o, idle_o, interrupt_o[2], resetting_o,
  output logic [2:0]  vectors_o,

  input  logic        awvalid_i[2], wvalid_i[2], bready_i[2], arvalid_i[2], rready_i[2],
  input  int unsigned awaddr_i[2], wdata_i[2], araddr_i[2],
  output logic        awready_o[2], wready_o[2], bvalid_o[2], arready_o[2], rvalid_o[2],
  output int unsigned bresp_o[2], rresp_o[2], rdata_o[2],

  // QPs, their options, keys, CQs, congestion profiles and the pool.
  output logic        table_valid_o[6], table_clear_o[6],
  output int unsigned table_index_o[6], table_word_o[6], table_data_o[6],

  // Send, receive, consumer and arm.
  output logic        doorbell_valid_o[4], doorbell_flag_o[4],
  output int unsigned doorbell_queue_o[4], doorbell_value_o[4],

  output logic        hold_o, epoch_o, init_send_o, init_receive_o, init_cq_o,
  output int unsigned step_o, init_index_o,

  // What the engines get from the register at this address, packed as that register is.
  input  int unsigned setting_address_i,
  output int unsigned setting_o,

  input  int unsigned unread_rings_i, hardware_event_i,
  output logic        hardware_event_taken_o,

  // A bit for each counter, in the order of their addresses.
  input  int unsigned events_i, port_events_i,
  input  logic        ingress_no_qp_i, ingress_reserved_code_i
);
  localparam int unsigned Lanes = 2;

  register_request_t requests[2];
  register_response_t responses[2];

  always_comb begin
    for (int i = 0; i < 2; i++) begin
      requests[i].aw_valid = awvalid_i[i];
      requests[i].aw_addr = awaddr_i[i];
      requests[i].w_valid = wvalid_i[i];
      requests[i].w_data = wdata_i[i];
      requests[i].b_ready = bready_i[i];
      requests[i].ar_valid = arvalid_i[i];
      requests[i].ar_addr = araddr_i[i];
      requests[i].r_ready = rready_i[i];
    end
  end

  always_comb begin
    for (int i = 0; i < 2; i++) begin
      awready_o[i] = responses[i].aw_ready;
      wready_o[i] = responses[i].w_ready;
      bvalid_o[i] = responses[i].b_valid;
      bresp_o[i] = responses[i].b_resp;
      arready_o[i] = responses[i].ar_ready;
      rvalid_o[i] = responses[i].r_valid;
      rresp_o[i] = responses[i].r_resp;
      rdata_o[i] = responses[i].r_data;
    end
  end

  access_t access;
  doorbell_t doorbells[2];
  cq_doorbell_t cq_doorbell;
  logic [31:0] read_data;
  logic write, read, read_done, consumer_valid, arm_valid, busy, bus_idle, device_idle;

  mrc_register_bus #(.Qps(Qps), .Cqs(64)) u_bus (
    .clk_i, .rst_i, .request_i(requests), .response_o(responses), .room_i(ready_o && room_i),
    .access_o(access), .write_o(write), .read_o(read), .read_data_i(read_data),
    .read_done_i(read_done), .send_doorbell_o(doorbells[0]), .receive_doorbell_o(doorbells[1]),
    .cq_doorbell_o(cq_doorbell), .consumer_valid_o(consumer_valid), .arm_valid_o(arm_valid),
    .idle_o(bus_idle)
  );

  settings_write_t tables[6], send_qp_write;
  network_config_t network;
  port_config_t ports[Lanes];
  logic [15:0] usid_bits[Lanes];
  options_t options;
  init_t init;

  mrc_control #(.Lanes(Lanes), .Qps(Qps), .Cqs(64), .Keys(256), .PoolEvs(128)) u_control (
    .clk_i, .rst_i, .access_i(access), .write_i(write), .ready_o,
    .send_qp_write_o(send_qp_write),
    .qp_write_o(tables[0]), .option_write_o(tables[1]), .key_write_o(tables[2]),
    .cq_write_o(tables[3]), .profile_write_o(tables[4]), .pool_write_o(tables[5]),
    .network_o(network), .port_o(ports), .usid_bits_o(usid_bits), .options_o(options)
  );

  mrc_operations u_operations (
    .clk_i, .rst_i, .access_i(access), .write_i(write), .init_o(init), .epoch_o, .drained_i,
    .busy_o(busy)
  );

  function automatic logic fires(int unsigned events, int unsigned counter_address);
    return events[(counter_address-CountersAddr)/8];
  endfunction

  ingress_events_t ingress;
  requester_events_t requester;
  acceptor_events_t acceptor;
  reply_events_t replier;
  transport_counters_t transport_events;
  port_counters_t port_events[Lanes];

  always_comb begin
    {ingress, requester, acceptor, replier} = '0;
    ingress.sack = fires(events_i, CountersRxSackAddr);
    ingress.ack = fires(events_i, CountersRxAckAddr);
    ingress.nack = fires(events_i, CountersRxNackAddr);
    ingress.reserved_code = ingress_reserved_code_i;
    ingress.no_qp = ingress_no_qp_i;
    requester.tx_data = fires(events_i, CountersTxDataAddr);
    requester.tx_resent = fires(events_i, CountersTxResentAddr);
    requester.tx_withheld = fires(events_i, CountersTxWithheldAddr);
    requester.resend_nack = fires(events_i, CountersResendNackAddr);
    requester.resend_fast = fires(events_i, CountersResendFastAddr);
    requester.resend_timeout = fires(events_i, CountersResendTimeoutAddr);
    requester.feedback_invalid = fires(events_i, CountersRxFeedbackInvalidAddr);
    requester.nack_stale = fires(events_i, CountersRxNackStaleAddr);
    requester.nack_overflow = fires(events_i, CountersRxNackOverflowAddr);
    acceptor.no_qp = fires(events_i, CountersRxNoQpAddr);
    acceptor.data = fires(events_i, CountersRxDataAddr);
    acceptor.duplicate = fires(events_i, CountersRxDuplicateAddr);
    acceptor.trimmed = fires(events_i, CountersRxTrimmedAddr);
    acceptor.beyond_window = fires(events_i, CountersRxBeyondWindowAddr);
    acceptor.no_buffer = fires(events_i, CountersRxNoBufferAddr);
    acceptor.refused = fires(events_i, CountersRxRefusedAddr);
    acceptor.probe = fires(events_i, CountersRxProbeAddr);
    replier.sack = fires(events_i, CountersTxSackAddr);
    replier.ack = fires(events_i, CountersTxAckAddr);
    replier.nack = fires(events_i, CountersTxNackAddr);
    replier.sack_dropped = fires(events_i, CountersTxSackDroppedAddr);
    replier.nack_dropped = fires(events_i, CountersTxNackDroppedAddr);
    {port_events[1], port_events[0]} = port_events_i;
  end

  mrc_event_map u_event_map (
    .clk_i, .rst_i, .ingress_i(ingress), .requester_i(requester), .acceptor_i(acceptor),
    .replier_i(replier), .bus_error_i(fires(events_i, CountersRxBusErrorAddr)),
    .completed_i(fires(events_i, CountersCompletionsAddr)),
    .completion_dropped_i(fires(events_i, CountersCompletionsDroppedAddr)),
    .endpoint_i(fires(events_i, CountersRxEndpointAddr)),
    .endpoint_dropped_i(fires(events_i, CountersRxEndpointDroppedAddr)),
    .probed_i(fires(events_i, CountersTxProbeAddr)),
    .ev_failed_i(fires(events_i, CountersEvsFailedAddr)), .events_o(transport_events)
  );

  logic [31:0] alarm;
  logic alarm_set;

  mrc_device_registers #(.Lanes(Lanes), .Qps(Qps), .Cqs(64), .Keys(256), .PoolEvs(128)) u_device (
    .clk_i, .rst_i, .clear_i(tables[0]), .access_i(access), .write_i(write), .read_i(read),
    .read_data_o(read_data), .read_done_o(read_done), .ready_i(ready_o), .busy_i(busy), .time_i,
    .link_up_i, .event_status_i('{unread: unread_rings_i[1:0], default: '0}),
    .resetting_o, .vectors_o,
    .event_i(hardware_event_i), .event_taken_o(hardware_event_taken_o),
    .path_read_data_i('0), .path_attention_i(1'b0),
    .transport_events_i(transport_events), .port_events_i(port_events),
    .host_interrupt_o(interrupt_o[0]), .firmware_interrupt_o(interrupt_o[1]),
    .alarm_o(alarm), .alarm_set_o(alarm_set), .idle_o(device_idle)
  );

  assign idle_o = bus_idle && device_idle && ready_o && !busy;

  always_comb begin
    for (int i = 0; i < 6; i++) begin
      table_valid_o[i] = tables[i].valid;
      table_clear_o[i] = tables[i].clear;
      table_index_o[i] = tables[i].index;
      table_word_o[i] = tables[i].word;
      table_data_o[i] = tables[i].data;
    end
    for (int i = 0; i < 2; i++) begin
      doorbell_valid_o[i] = doorbells[i].valid;
      doorbell_flag_o[i] = doorbells[i].write;
      doorbell_queue_o[i] = doorbells[i].qp;
      doorbell_value_o[i] = doorbells[i].write ? doorbells[i].posted : 0;

      doorbell_valid_o[2+i] = i == 0 ? consumer_valid : arm_valid;
      doorbell_flag_o[2+i] = i == 1 && cq_doorbell.solicited_only;
      doorbell_queue_o[2+i] = cq_doorbell.cq;
      doorbell_value_o[2+i] = cq_doorbell.index;
    end
    hold_o = init.hold;
    init_send_o = init.send;
    init_receive_o = init.receive;
    init_cq_o = init.cq;
    step_o = init.step;
    init_index_o = init.index;
  end

  network_options_t network_options;
  data_code_points_t data_dscp;
  priority_code_points_t priority_dscp;
  transport_options_t transport;
  reply_options_t replies;

  always_comb begin
    {network_options, data_dscp, priority_dscp, transport, replies} = '0;
    network_options.udp_port = network.udp_port;
    network_options.hop_limit = network.hop_limit;
    network_options.swap_entropy = options.swap_entropy;
    network_options.nack_beyond_window = options.nack_beyond_window;
    network_options.uplink_shift = options.uplink_shift;
    network_options.swap_pdcids = options.swap_pdcids;
    data_dscp.no_trim = network.dscp_no_trim;
    data_dscp.trimmable = network.dscp_trimmable;
    data_dscp.resend = network.dscp_resend;
    priority_dscp.trimmed = network.dscp_trimmed;
    priority_dscp.trimmed_last_hop = network.dscp_trimmed_last_hop;
    priority_dscp.control = network.dscp_control;
    priority_dscp.send_control_pkey = options.send_control_pkey;
    transport.control_pkey = options.control_pkey;
    transport.sweep_ticks = options.scan_ticks;
    replies.mirror_planes = options.mirror_planes;
    replies.ack_first = options.ack_first;

    case (setting_address_i)
      ControlOptionsAddr:            setting_o = network_options;
      ControlDataDscpAddr:           setting_o = data_dscp;
      ControlPriorityDscpAddr:       setting_o = priority_dscp;
      ControlTransportAddr:          setting_o = transport;
      ControlRepliesAddr:            setting_o = replies;
      ControlIpv4AddressAddr:        setting_o = network.ipv4_address;
      ControlInitSendPsnAddr:        setting_o = init.send_psn;
      ControlInitSendNumbersAddr:    setting_o = init.send_numbers;
      ControlInitReceivePsnAddr:     setting_o = init.receive_psn;
      ControlInitReceiveNumbersAddr: setting_o = init.receive_numbers;
      ControlInitReceiveWindowAddr:  setting_o = init.receive_window;
      ControlAlarmAddr:              setting_o = alarm_set ? alarm : 0;
      default:                       setting_o = 0;
    endcase
    for (int i = 0; i < 4; i++) begin
      if (setting_address_i == ControlAddressAddr + 4 * i) setting_o = network.address[96-32*i+:32];
      if (setting_address_i == ControlOuterSourceAddr + 4 * i) begin
        setting_o = network.outer_source[96-32*i+:32];
      end
    end
    for (int i = 0; i < 2; i++) begin
      if (setting_address_i == ControlOuterPrefixAddr + 4 * i) begin
        setting_o = network.outer_prefix[32-32*i+:32];
      end
      if (setting_address_i == ControlOuterPrefixMaskAddr + 4 * i) begin
        setting_o = network.outer_prefix_mask[32-32*i+:32];
      end
    end
    for (int lane = 0; lane < Lanes; lane++) begin
      case (setting_address_i - lane * ControlPortStride)
        ControlPortMacHighAddr:     setting_o = ports[lane].mac[47:32];
        ControlPortMacLowAddr:      setting_o = ports[lane].mac[31:0];
        ControlPortNextHopHighAddr: setting_o = ports[lane].next_hop[47:32];
        ControlPortNextHopLowAddr:  setting_o = ports[lane].next_hop[31:0];
        ControlPortUsidBitsAddr:    setting_o = usid_bits[lane];
        default: ;
      endcase
    end
  end
endmodule
