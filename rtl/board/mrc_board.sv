// A whole board but for its clocks and pads: the NIC, its gigabit ports, the processor that runs
// its firmware, DMA memory, the test instrument, and the UART for a PC.
// See docs/reference/board-design.md.
module mrc_board import mrc_system_pkg::*, mrc_ethernet_pkg::*, mrc_board_pkg::*; #(
  parameter int unsigned Ports         = 1,
  parameter int unsigned ClockKhz      = 75000,
  parameter int unsigned Baud          = 1000000,
  parameter int unsigned MemoryBytes   = 32768,
  parameter int unsigned FirmwareBytes = 49152,
  parameter              FirmwareFile  = "mrc_firmware.hex",

  // Of each mrc_board_port.
  parameter int unsigned TxClockDelayPs = 2000,
  parameter int unsigned RxDataDelayPs  = 0,
  parameter int unsigned PhyResetUs     = 10000,
  parameter int unsigned MdcKhz         = 2000,
  parameter int unsigned TickUs         = 500000,

  // Of mrc_nic, as in the profile 2x1g. The firmware's tables must be no smaller.
  parameter int unsigned Qps          = 32'd16,
  parameter int unsigned Cqs          = 32'd32,
  parameter int unsigned Keys         = 32'd64,
  parameter int unsigned WindowSlots  = 32'd2048,
  parameter int unsigned CacheEntries = 32'd64,
  parameter int unsigned StashEntries = 32'd512,
  parameter int unsigned BufferBytes  = 16384,
  parameter int unsigned InFlight     = 16,
  parameter bit          Ipv4         = 1'b1,
  parameter bit          Srh          = 1'b1,
  parameter bit          Nscc         = 1'b1
) (
  input  logic       clk_i,
  input  logic       rst_i,     // Synchronous.
  input  logic       tx_clk_i,  // 125 MHz.

  input  logic       uart_rx_i,
  output logic       uart_tx_o,
  output logic [7:0] leds_o,

  output logic       rgmii_tx_clk_o[Ports],
  output logic       rgmii_tx_ctl_o[Ports],
  output logic [3:0] rgmii_txd_o   [Ports],
  input  logic       rgmii_rx_clk_i[Ports],
  input  logic       rgmii_rx_ctl_i[Ports],
  input  logic [3:0] rgmii_rxd_i   [Ports],
  output logic       phy_rst_no    [Ports],
  output logic       mdc_o         [Ports],
  output logic       mdio_o        [Ports],
  output logic       mdio_oe_o     [Ports],
  input  logic       mdio_i        [Ports]
);
  if (Ports < 1 || Ports > 2) begin : gen_bad_ports
    $error("Ports must be 1 or 2");
  end

  // The PC can reset everything but the bridge and the time. That is over before the bridge's
  // reply.
  logic [6:0] resetting_q;
  logic reset_request, rst_q;
  logic [31:0] time_now;

  always_ff @(posedge clk_i) begin
    if (resetting_q[6]) resetting_q <= resetting_q + 1'b1;
    if (reset_request || rst_i) resetting_q <= 7'h40;
    rst_q <= resetting_q[6] || rst_i;
  end

  mrc_time_base #(.ClockKhz(ClockKhz)) u_time_base (.clk_i, .rst_i, .time_o(time_now));

  // ---- Memory. Its masters are the lanes, then these three. ----

  localparam int unsigned Ring = Ports, Bridge = Ports + 1, Instrument = Ports + 2;
  localparam int unsigned Masters = Ports + 3;

  memory_request_t requests[Masters];
  memory_response_t responses[Masters];
  pattern_write_t pattern;

  mrc_dma_memory #(.Masters(Masters), .Bytes(MemoryBytes)) u_memory (
    .clk_i, .rst_i(rst_q), .request_i(requests), .response_o(responses), .pattern_o(pattern)
  );

  // ---- The NIC's register ports, and their masters ----

  localparam int unsigned Host = 0, Firmware = 1;

  word_access_t access[2];
  word_answer_t nic_answer[2], port_answer[2];
  logic nic_start[2], port_start[2], nic_interrupt[2];
  logic [Ports-1:0] port_interrupt;
  logic request, bad_frame, cpu_stopped, instrument_interrupt;

  mrc_uart_bridge #(.ClockKhz(ClockKhz), .Baud(Baud), .MemoryBytes(MemoryBytes)) u_bridge (
    .clk_i, .rst_i, .uart_rx_i, .uart_tx_o,
    .register_o(access[Host]), .nic_start_o(nic_start[Host]), .nic_answer_i(nic_answer[Host]),
    .port_start_o(port_start[Host]), .port_answer_i(port_answer[Host]),
    .memory_request_o(requests[Bridge]), .memory_response_i(responses[Bridge]),
    .reset_o(reset_request), .request_o(request), .bad_frame_o(bad_frame)
  );

  mrc_cpu #(.RamBytes(FirmwareBytes), .RamFile(FirmwareFile), .Interrupts(Ports + 2)) u_cpu (
    .clk_i, .rst_i(rst_q), .access_o(access[Firmware]),
    .nic_start_o(nic_start[Firmware]), .nic_answer_i(nic_answer[Firmware]),
    .port_start_o(port_start[Firmware]), .port_answer_i(port_answer[Firmware]),
    .interrupts_i({instrument_interrupt, port_interrupt, nic_interrupt[Firmware]}),
    .stopped_o(cpu_stopped)
  );

  logic [19:0] reg_awaddr[2], reg_araddr[2];
  logic [31:0] reg_wdata[2], reg_rdata[2];
  logic [1:0] reg_bresp[2], reg_rresp[2];
  logic reg_awvalid[2], reg_awready[2], reg_wvalid[2], reg_wready[2], reg_bvalid[2], reg_bready[2];
  logic reg_arvalid[2], reg_arready[2], reg_rvalid[2], reg_rready[2];

  for (genvar side = Host; side <= Firmware; side++) begin : gen_registers
    word_request_t reg_request;
    word_response_t reg_response;

    mrc_axil_master u_master (
      .clk_i, .rst_i(rst_q), .start_i(nic_start[side]), .write_i(access[side].write),
      .address_i(32'(access[side].address)), .data_i(access[side].data),
      .answer_o(nic_answer[side]), .request_o(reg_request), .response_i(reg_response)
    );

    assign reg_awaddr[side]  = 20'(reg_request.aw_addr);
    assign reg_awvalid[side] = reg_request.aw_valid;
    assign reg_wdata[side]   = reg_request.w_data;
    assign reg_wvalid[side]  = reg_request.w_valid;
    assign reg_bready[side]  = reg_request.b_ready;
    assign reg_araddr[side]  = 20'(reg_request.ar_addr);
    assign reg_arvalid[side] = reg_request.ar_valid;
    assign reg_rready[side]  = reg_request.r_ready;

    assign reg_response.aw_ready = reg_awready[side];
    assign reg_response.w_ready  = reg_wready[side];
    assign reg_response.b_resp   = reg_bresp[side];
    assign reg_response.b_valid  = reg_bvalid[side];
    assign reg_response.ar_ready = reg_arready[side];
    assign reg_response.r_data   = reg_rdata[side];
    assign reg_response.r_resp   = reg_rresp[side];
    assign reg_response.r_valid  = reg_rvalid[side];

    logic unused;
    assign unused = ^{reg_request.aw_addr[31:20], reg_request.ar_addr[31:20]};
  end

  // ---- The instrument, which has the upper half of the ports' addresses ----

  localparam int unsigned InstrumentBit = 19;

  word_answer_t bus_answer[2];
  phy_command_t phy_commands[Ports];
  phy_report_t phy_reports[Ports];
  logic [31:0] instrument_data;
  logic bus_start[2], instrument_start[2], instrument_done[2], instrument_rst_q;

  for (genvar side = Host; side <= Firmware; side++) begin : gen_instrument
    word_answer_t answer_q;

    assign instrument_start[side] = port_start[side] && access[side].address[InstrumentBit];
    assign bus_start[side] = port_start[side] && !access[side].address[InstrumentBit];
    assign port_answer[side] = answer_q;

    always_ff @(posedge clk_i) begin
      answer_q <= bus_answer[side];
      if (instrument_done[side]) answer_q <= '{done: 1'b1, failed: 1'b0, data: instrument_data};
    end
  end

  always_ff @(posedge clk_i) instrument_rst_q <= rst_q;

  mrc_instrument #(.Ports(Ports)) u_instrument (
    .clk_i, .rst_i(instrument_rst_q),
    .cpu_access_i(access[Firmware]), .cpu_start_i(instrument_start[Firmware]),
    .cpu_done_o(instrument_done[Firmware]),
    .bridge_access_i(access[Host]), .bridge_start_i(instrument_start[Host]),
    .bridge_done_o(instrument_done[Host]),
    .data_o(instrument_data), .interrupt_o(instrument_interrupt),
    .memory_request_o(requests[Instrument]), .memory_response_i(responses[Instrument]),
    .pattern_i(pattern), .phy_command_o(phy_commands), .phy_report_i(phy_reports),
    .tx_clk_i, .rx_clk_i(rgmii_rx_clk_i)
  );

  // ---- The ports, each with its lane ----

  logic [11:2] bus_address;
  logic [31:0] bus_wdata, bus_rdata[Ports];
  logic [Ports-1:0] bus_read, bus_write, bus_done, links, traffic;

  mrc_port_bus #(.Ports(Ports)) u_port_bus (
    .clk_i, .rst_i(rst_q),
    .cpu_access_i(access[Firmware]), .cpu_start_i(bus_start[Firmware]),
    .cpu_answer_o(bus_answer[Firmware]),
    .bridge_access_i(access[Host]), .bridge_start_i(bus_start[Host]),
    .bridge_answer_o(bus_answer[Host]),
    .address_o(bus_address), .data_o(bus_wdata), .read_o(bus_read), .write_o(bus_write),
    .data_i(bus_rdata), .done_i(bus_done)
  );

  logic [31:0] dma_araddr[Ports], dma_rdata[Ports], dma_awaddr[Ports], dma_wdata[Ports];
  logic [7:0] dma_arlen[Ports], dma_awlen[Ports];
  logic [3:0] dma_wstrb[Ports], tx_tkeep[Ports], rx_tkeep[Ports];
  logic [1:0] dma_rresp[Ports], dma_bresp[Ports];
  logic dma_arvalid[Ports], dma_arready[Ports], dma_rlast[Ports], dma_rvalid[Ports];
  logic dma_rready[Ports], dma_awvalid[Ports], dma_awready[Ports], dma_wlast[Ports];
  logic dma_wvalid[Ports], dma_wready[Ports], dma_bvalid[Ports], dma_bready[Ports];
  logic [31:0] tx_tdata[Ports], rx_tdata[Ports];
  logic link_up[Ports], tx_tlast[Ports], tx_tvalid[Ports], tx_tready[Ports];
  logic rx_tlast[Ports], rx_tuser[Ports], rx_tvalid[Ports];

  for (genvar p = 0; p < Ports; p++) begin : gen_port
    assign requests[p].read.ar.addr   = dma_araddr[p];
    assign requests[p].read.ar.len    = dma_arlen[p];
    assign requests[p].read.ar_valid  = dma_arvalid[p];
    assign requests[p].read.r_ready   = dma_rready[p];
    assign requests[p].write.aw.addr  = dma_awaddr[p];
    assign requests[p].write.aw.len   = dma_awlen[p];
    assign requests[p].write.aw_valid = dma_awvalid[p];
    assign requests[p].write.w.data   = dma_wdata[p];
    assign requests[p].write.w.strb   = dma_wstrb[p];
    assign requests[p].write.w.last   = dma_wlast[p];
    assign requests[p].write.w_valid  = dma_wvalid[p];
    assign requests[p].write.b_ready  = dma_bready[p];

    assign dma_arready[p] = responses[p].read.ar_ready;
    assign dma_rdata[p]   = responses[p].read.r.data;
    assign dma_rresp[p]   = responses[p].read.r.resp;
    assign dma_rlast[p]   = responses[p].read.r.last;
    assign dma_rvalid[p]  = responses[p].read.r_valid;
    assign dma_awready[p] = responses[p].write.aw_ready;
    assign dma_wready[p]  = responses[p].write.w_ready;
    assign dma_bresp[p]   = responses[p].write.b_resp;
    assign dma_bvalid[p]  = responses[p].write.b_valid;

    assign links[p] = link_up[p];

    mrc_board_port #(
      .ClockKhz(ClockKhz), .TxClockDelayPs(TxClockDelayPs), .RxDataDelayPs(RxDataDelayPs),
      .PhyResetUs(PhyResetUs), .MdcKhz(MdcKhz), .TickUs(TickUs)
    ) u_port (
      .clk_i, .rst_i(rst_q), .tx_clk_i,
      .rgmii_tx_clk_o(rgmii_tx_clk_o[p]), .rgmii_tx_ctl_o(rgmii_tx_ctl_o[p]),
      .rgmii_txd_o(rgmii_txd_o[p]), .rgmii_rx_clk_i(rgmii_rx_clk_i[p]),
      .rgmii_rx_ctl_i(rgmii_rx_ctl_i[p]), .rgmii_rxd_i(rgmii_rxd_i[p]),
      .phy_rst_no(phy_rst_no[p]), .mdc_o(mdc_o[p]), .mdio_o(mdio_o[p]), .mdio_oe_o(mdio_oe_o[p]),
      .mdio_i(mdio_i[p]), .phy_command_i(phy_commands[p]), .phy_report_o(phy_reports[p]),
      .link_up_o(link_up[p]),
      .tx_tdata_i(tx_tdata[p]), .tx_tkeep_i(tx_tkeep[p]), .tx_tlast_i(tx_tlast[p]),
      .tx_tvalid_i(tx_tvalid[p]), .tx_tready_o(tx_tready[p]),
      .rx_tdata_o(rx_tdata[p]), .rx_tkeep_o(rx_tkeep[p]), .rx_tlast_o(rx_tlast[p]),
      .rx_tuser_o(rx_tuser[p]), .rx_tvalid_o(rx_tvalid[p]),
      .bus_addr_i(bus_address), .bus_read_i(bus_read[p]), .bus_write_i(bus_write[p]),
      .bus_wdata_i(bus_wdata), .bus_rdata_o(bus_rdata[p]), .bus_done_o(bus_done[p]),
      .interrupt_o(port_interrupt[p]), .activity_o(traffic[p])
    );
  end

  // ---- The NIC ----

  logic [31:0] unused_deadline;
  logic [2:0] unused_vectors;
  logic unused_idle, unused_deadline_valid;

  mrc_nic #(
    .Lanes(Ports), .LaneBytes(4), .RingBytes(4), .DmaAddrWidth(32), .Qps(Qps),
    .Cqs(Cqs), .Keys(Keys), .WindowSlots(WindowSlots),
    .CacheEntries(CacheEntries), .StashEntries(StashEntries), .PoolEvs(0),
    .BufferBytes(BufferBytes), .InFlight(InFlight), .PortMbps(1000), .ClockKhz(ClockKhz),
    .Ipv4(Ipv4), .Srh(Srh), .Nscc(Nscc)
  ) u_nic (
    .clk_i, .rst_i(rst_q), .time_i(time_now),
    .idle_o(unused_idle), .deadline_o(unused_deadline), .deadline_valid_o(unused_deadline_valid),

    .reg_awaddr_i(reg_awaddr), .reg_awvalid_i(reg_awvalid), .reg_awready_o(reg_awready),
    .reg_wdata_i(reg_wdata), .reg_wvalid_i(reg_wvalid), .reg_wready_o(reg_wready),
    .reg_bresp_o(reg_bresp), .reg_bvalid_o(reg_bvalid), .reg_bready_i(reg_bready),
    .reg_araddr_i(reg_araddr), .reg_arvalid_i(reg_arvalid), .reg_arready_o(reg_arready),
    .reg_rdata_o(reg_rdata), .reg_rresp_o(reg_rresp), .reg_rvalid_o(reg_rvalid),
    .reg_rready_i(reg_rready), .interrupt_o(nic_interrupt), .vectors_o(unused_vectors),

    .ring_araddr_o(requests[Ring].read.ar.addr),
    .ring_arlen_o(requests[Ring].read.ar.len),
    .ring_arvalid_o(requests[Ring].read.ar_valid),
    .ring_rready_o(requests[Ring].read.r_ready),
    .ring_awaddr_o(requests[Ring].write.aw.addr),
    .ring_awlen_o(requests[Ring].write.aw.len),
    .ring_awvalid_o(requests[Ring].write.aw_valid),
    .ring_wdata_o(requests[Ring].write.w.data),
    .ring_wstrb_o(requests[Ring].write.w.strb),
    .ring_wlast_o(requests[Ring].write.w.last),
    .ring_wvalid_o(requests[Ring].write.w_valid),
    .ring_bready_o(requests[Ring].write.b_ready),
    .ring_arready_i(responses[Ring].read.ar_ready),
    .ring_rdata_i(responses[Ring].read.r.data),
    .ring_rresp_i(responses[Ring].read.r.resp),
    .ring_rlast_i(responses[Ring].read.r.last),
    .ring_rvalid_i(responses[Ring].read.r_valid),
    .ring_awready_i(responses[Ring].write.aw_ready),
    .ring_wready_i(responses[Ring].write.w_ready),
    .ring_bresp_i(responses[Ring].write.b_resp),
    .ring_bvalid_i(responses[Ring].write.b_valid),

    .dma_araddr_o(dma_araddr), .dma_arlen_o(dma_arlen), .dma_arvalid_o(dma_arvalid),
    .dma_arready_i(dma_arready), .dma_rdata_i(dma_rdata), .dma_rresp_i(dma_rresp),
    .dma_rlast_i(dma_rlast), .dma_rvalid_i(dma_rvalid), .dma_rready_o(dma_rready),
    .dma_awaddr_o(dma_awaddr), .dma_awlen_o(dma_awlen), .dma_awvalid_o(dma_awvalid),
    .dma_awready_i(dma_awready), .dma_wdata_o(dma_wdata), .dma_wstrb_o(dma_wstrb),
    .dma_wlast_o(dma_wlast), .dma_wvalid_o(dma_wvalid), .dma_wready_i(dma_wready),
    .dma_bresp_i(dma_bresp), .dma_bvalid_i(dma_bvalid), .dma_bready_o(dma_bready),

    .link_up_i(link_up),
    .tx_tdata_o(tx_tdata), .tx_tkeep_o(tx_tkeep), .tx_tlast_o(tx_tlast), .tx_tvalid_o(tx_tvalid),
    .tx_tready_i(tx_tready),
    .rx_tdata_i(rx_tdata), .rx_tkeep_i(rx_tkeep), .rx_tlast_i(rx_tlast), .rx_tuser_i(rx_tuser),
    .rx_tvalid_i(rx_tvalid)
  );

  mrc_board_leds u_leds (
    .clk_i, .rst_i, .blink_i(time_now[18]), .heartbeat_i(time_now[22]), .fault_i(cpu_stopped),
    .link_up_i(2'(links)), .request_i(request), .bad_frame_i(bad_frame), .traffic_i(2'(traffic)),
    .leds_o
  );

  // The PC polls the interrupt's status instead.
  logic unused;
  assign unused = nic_interrupt[Host];
endmodule
