`include "mrc_axi.svh"

// mrc_lane_tx with its structs taken apart, so that C++ need not know how they are packed.
module mrc_lane_tx_bench import mrc_wire_pkg::*; import mrc_lane_pkg::*; #(
  parameter int unsigned Bytes        = 64,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned BufferBytes  = 131072,
  parameter int unsigned InFlight     = 192,
  parameter int unsigned Controls     = 64,
  parameter int unsigned Ahead        = 4,
  parameter bit          LimitReads   = 1'b1
) (
  input  logic                    clk_i, rst_i, link_up_i,
  input  timestamp_t              time_i,

  input  ip_t                     address_i, outer_source_i,
  input  logic [15:0]             udp_port_i,
  input  logic [7:0]              hop_limit_i,
  input  dscp_t                   dscp_no_trim_i, dscp_trimmable_i, dscp_resend_i, dscp_control_i,
  input  mac_t                    mac_i, next_hop_i,

  input  qp_t                     packet_qp_i,
  input  logic [7:0]              packet_opcode_i,
  input  logic                    packet_se_i, packet_ar_i, packet_rtx_i, packet_ts_i,
  input  psn_t                    packet_psn_i,
  input  msn_t                    packet_rqmsn_i, packet_msn_i,
  input  logic [63:0]             packet_va_i,
  input  logic [31:0]             packet_rkey_i, packet_dmalen_i, packet_immediate_i,
  input  payload_len_t            packet_length_i,
  input  logic [7:0]              packet_ev_hint_i,
  input  logic [29:0]             packet_cookie_i,
  input  logic                    packet_valid_i,

  input  dma_addr_t               fragment_addr_i,
  input  payload_len_t            fragment_length_i,
  input  logic [2:0]              fragment_outcome_i,
  input  logic                    fragment_inline_i, fragment_last_i, fragment_valid_i,
  input  inline_row_t             inline_row_i,
  input  logic                    inline_valid_i,
  output logic                    room_o, almost_empty_o,

  input  qp_t                     control_qp_i,
  input  logic [7:0]              control_opcode_i,
  input  psn_t                    control_psn_i,
  input  logic [15:0]             control_udp_length_i,
  input  body_t                   control_body_i,
  input  uplink_t                 control_uplink_i,
  input  logic                    control_rtx_i, control_add_time_i, control_exact_i,
  input  logic                    control_valid_i,
  output logic                    control_ready_o, control_quiet_o,
  output control_count_t          control_backlog_o,

  output qp_t                     request_qp_o,
  output uplink_t                 request_hint_o,
  output logic                    request_control_o, request_strict_o, request_valid_o,
  input  logic                    request_ready_i,

  input  logic                    route_srv6_i, route_srh_i, route_segments_left_i, route_ipv4_i,
  input  ip_t                     route_container_i, route_segment_i, route_peer_i,
  input  logic [15:0]             route_flow_label_i, route_source_port_i, route_pkey_i,
  input  logic [23:0]             route_peer_qpn_i,
  input  logic [15:0]             route_local_qpn_i,
  input  ev_index_t               route_ev_i,
  input  logic [7:0]              route_entropy_check_i,
  input  logic                    route_trimmable_i, route_valid_i,

  output logic [2:0]              report_outcome_o,
  output msn_t                    report_msn_o,
  output ev_index_t               report_ev_o,
  output logic [7:0]              report_entropy_check_o,
  output qp_t                     report_qp_o,
  output logic [29:0]             report_cookie_o,
  output logic                    report_rtx_o, report_valid_o,
  input  logic                    report_ready_i,

  output logic [DmaAddrWidth-1:0] dma_araddr_o,
  output logic [7:0]              dma_arlen_o,
  output logic                    dma_arvalid_o, dma_rready_o,
  input  logic [8*Bytes-1:0]      dma_rdata_i,
  input  logic [1:0]              dma_rresp_i,
  input  logic                    dma_arready_i, dma_rlast_i, dma_rvalid_i,

  output logic [8*Bytes-1:0]      tx_tdata_o,
  output logic [Bytes-1:0]        tx_tkeep_o,
  output logic                    tx_tlast_o, tx_tvalid_o,
  input  logic                    tx_tready_i,

  output logic                    sent_event_o, link_down_event_o, idle_o
);
  `MRC_AXI_READ_TYPES(dma, DmaAddrWidth, Bytes)

  dma_read_request_t dma_request;
  dma_read_response_t dma_response;

  assign dma_araddr_o  = dma_request.ar.addr;
  assign dma_arlen_o   = dma_request.ar.len;
  assign dma_arvalid_o = dma_request.ar_valid;
  assign dma_rready_o  = dma_request.r_ready;

  assign dma_response.ar_ready = dma_arready_i;
  assign dma_response.r.data   = dma_rdata_i;
  assign dma_response.r.resp   = dma_rresp_i;
  assign dma_response.r.last   = dma_rlast_i;
  assign dma_response.r_valid  = dma_rvalid_i;

  network_config_t network;
  port_config_t port;
  tx_packet_t packet;
  tx_fragment_t fragment;
  tx_control_t control;
  route_request_t request;
  route_t route;
  tx_report_t report;
  tx_events_t events;

  assign network = '{
    address: address_i, ipv4_address: address_i[31:0], outer_source: outer_source_i,
    udp_port: udp_port_i, hop_limit: hop_limit_i, dscp_no_trim: dscp_no_trim_i,
    dscp_trimmable: dscp_trimmable_i, dscp_resend: dscp_resend_i, dscp_control: dscp_control_i,
    default: '0
  };
  assign port = '{mac: mac_i, next_hop: next_hop_i};
  assign packet = '{
    qp: packet_qp_i, opcode: packet_opcode_i, se: packet_se_i, ar: packet_ar_i, rtx: packet_rtx_i,
    ts: packet_ts_i, psn: packet_psn_i, rqmsn: packet_rqmsn_i, msn: packet_msn_i, va: packet_va_i,
    rkey: packet_rkey_i, dmalen: packet_dmalen_i, immediate: packet_immediate_i,
    length: packet_length_i, ev_hint: packet_ev_hint_i
  };
  assign fragment = '{
    addr: fragment_addr_i, length: fragment_length_i, last: fragment_last_i,
    outcome: tx_outcome_e'(fragment_outcome_i), is_inline: fragment_inline_i
  };
  assign control = '{
    qp: control_qp_i, opcode: control_opcode_i, rtx: control_rtx_i, psn: control_psn_i,
    add_time: control_add_time_i, trimmed_udp_length: control_udp_length_i, body: control_body_i,
    exact: control_exact_i, uplink: control_uplink_i
  };
  assign route = '{
    srv6: route_srv6_i, srh: route_srh_i, segments_left: route_segments_left_i, ipv4: route_ipv4_i,
    trimmable: route_trimmable_i, container: route_container_i, segment: route_segment_i,
    peer: route_peer_i, flow_label: route_flow_label_i, source_port: route_source_port_i,
    pkey: route_pkey_i, peer_qpn: route_peer_qpn_i, local_qpn: route_local_qpn_i, ev: route_ev_i,
    entropy_check: route_entropy_check_i, default: '0
  };

  assign request_qp_o = request.qp;
  assign request_control_o = request.control;
  assign request_strict_o = request.strict;
  assign request_hint_o = request.hint;
  assign report_outcome_o = report.outcome;
  assign report_msn_o = report.msn;
  assign report_ev_o = report.ev;
  assign report_entropy_check_o = report.entropy_check;
  assign sent_event_o = events.tx_frames;
  assign link_down_event_o = events.tx_link_down;

  mrc_lane_tx #(
    .Bytes(Bytes), .DmaAddrWidth(DmaAddrWidth), .BufferBytes(BufferBytes), .InFlight(InFlight),
    .Controls(Controls), .Ahead(Ahead), .LimitReads(LimitReads),
    .read_request_t(dma_read_request_t), .read_response_t(dma_read_response_t)
  ) u_lane (
    .dma_request_o(dma_request), .dma_response_i(dma_response),
    .network_i(network), .port_i(port), .packet_i(packet), .fragment_i(fragment),
    .control_i(control), .route_request_o(request), .route_request_valid_o(request_valid_o),
    .route_request_ready_i(request_ready_i), .route_i(route), .report_o(report), .events_o(events),
    .*
  );
endmodule
