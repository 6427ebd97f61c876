`include "mrc_axi.svh"

// Gives the members of mrc_lane_rx's structs ports of their own, so that C++ can name them.
module lane_rx_bench import mrc_wire_pkg::*, mrc_lane_pkg::*; #(
  parameter int unsigned Bytes        = 64,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned BufferBytes  = 32768,
  parameter int unsigned InFlight     = 64
) (
  input  logic                    clk_i, rst_i,
  input  mac_t                    mac_i,
  input  ip_t                     address_i,
  input  logic [31:0]             ipv4_address_i,
  input  logic [63:0]             outer_prefix_i, outer_prefix_mask_i,
  input  logic [15:0]             udp_port_i, time_i,
  input  dscp_t                   dscp_trimmed_i, dscp_trimmed_last_hop_i,

  input  logic [8*Bytes-1:0]      rx_tdata_i,
  input  logic [Bytes-1:0]        rx_tkeep_i,
  input  logic                    rx_tlast_i, rx_tuser_i, rx_tvalid_i,

  output ip_t                     source_o,
  output logic [15:0]             flow_label_o, source_port_o, udp_length_o,
  output logic                    congested_o, trimmed_o, last_hop_o, held_o,
  output logic [95:0]             bth_o,
  output body_t                   body_o,
  output logic [15:0]             payload_length_o, arrival_o,
  output logic                    packet_valid_o,
  input  logic                    packet_ready_i, nack_room_i,

  input  dma_addr_t               verdict_addr_i,
  input  logic [31:0]             verdict_cookie_i,
  input  logic                    verdict_place_i, verdict_valid_i,
  output logic [31:0]             commit_cookie_o,
  output logic                    commit_error_o, commit_valid_o,
  input  logic                    commit_ready_i,

  output logic [DmaAddrWidth-1:0] dma_awaddr_o,
  output logic [7:0]              dma_awlen_o,
  output logic [8*Bytes-1:0]      dma_wdata_o,
  output logic [Bytes-1:0]        dma_wstrb_o,
  output logic                    dma_awvalid_o, dma_wlast_o, dma_wvalid_o, dma_bready_o,
  input  logic                    dma_awready_i, dma_wready_i, dma_bvalid_i,
  input  logic [1:0]              dma_bresp_i,

  output logic                    frame_o, bad_fcs_o, not_ours_o, malformed_o, bad_icrc_o,
  output logic                    overflow_o, idle_o
);
  `MRC_AXI_WRITE_TYPES(dma, DmaAddrWidth, Bytes)

  dma_write_request_t dma_request;
  dma_write_response_t dma_response;

  assign dma_awaddr_o  = dma_request.aw.addr;
  assign dma_awlen_o   = dma_request.aw.len;
  assign dma_awvalid_o = dma_request.aw_valid;
  assign dma_wdata_o   = dma_request.w.data;
  assign dma_wstrb_o   = dma_request.w.strb;
  assign dma_wlast_o   = dma_request.w.last;
  assign dma_wvalid_o  = dma_request.w_valid;
  assign dma_bready_o  = dma_request.b_ready;

  assign dma_response.aw_ready = dma_awready_i;
  assign dma_response.w_ready  = dma_wready_i;
  assign dma_response.b_resp   = dma_bresp_i;
  assign dma_response.b_valid  = dma_bvalid_i;

  network_config_t network;
  rx_verdict_t verdict;
  rx_packet_t packet;
  rx_events_t events;

  assign network = '{address: address_i, ipv4_address: ipv4_address_i,
                     outer_prefix: outer_prefix_i, outer_prefix_mask: outer_prefix_mask_i,
                     udp_port: udp_port_i, dscp_trimmed: dscp_trimmed_i,
                     dscp_trimmed_last_hop: dscp_trimmed_last_hop_i, default: '0};
  assign verdict = '{place: verdict_place_i, addr: verdict_addr_i};

  mrc_lane_rx #(
    .Bytes(Bytes), .DmaAddrWidth(DmaAddrWidth), .BufferBytes(BufferBytes), .InFlight(InFlight),
    .Refusals(Bytes > 4 ? 256 : 0), .Backlog(16), .cookie_t(logic [31:0]),
    .write_request_t(dma_write_request_t), .write_response_t(dma_write_response_t)
  ) u_lane (
    .dma_request_o(dma_request), .dma_response_i(dma_response),
    .network_i(network), .verdict_i(verdict), .packet_o(packet), .events_o(events), .*
  );

  assign source_o         = packet.source;
  assign flow_label_o     = packet.flow_label;
  assign source_port_o    = packet.source_port;
  assign udp_length_o     = packet.udp_length;
  assign congested_o      = packet.congested;
  assign trimmed_o        = packet.trimmed;
  assign last_hop_o       = packet.last_hop;
  assign bth_o            = packet.bth;
  assign body_o           = packet.body;
  assign payload_length_o = packet.payload_length;
  assign held_o           = packet.held;
  assign arrival_o        = packet.arrival;

  assign frame_o     = events.rx_frames;
  assign bad_fcs_o   = events.rx_bad_fcs;
  assign not_ours_o  = events.rx_not_ours;
  assign malformed_o = events.rx_malformed;
  assign bad_icrc_o  = events.rx_bad_icrc;
  assign overflow_o  = events.rx_overflow;
endmodule
