// A whole board but for its clocks and pads: the NIC, its gigabit ports, the processor that runs
// its firmware, DMA memory, and the UART by which a PC drives it. See docs/boards.md.
module mrc_board import mrc_board_pkg::*; #(
  parameter int unsigned Ports         = 1,
  parameter int unsigned ClockKhz      = 75000,
  parameter int unsigned Baud          = 1000000,
  parameter int unsigned MemoryBytes   = 32768,
  parameter int unsigned FirmwareBytes = 32768,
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

  // The PC can reset everything but the bridge and the time. That is over before the bridge's reply.
  logic [6:0] resetting_q;
  logic reset_request, rst_q;
  logic [31:0] time_now;

  always_ff @(posedge clk_i) begin
    if (resetting_q[6]) resetting_q <= resetting_q + 1'b1;
    if (reset_request || rst_i) resetting_q <= 7'h40;
    rst_q <= resetting_q[6] || rst_i;
  end

  mrc_time_base #(.ClockKhz(ClockKhz)) u_time_base (.clk_i, .rst_i, .time_o(time_now));

  // ---- Memory. Its masters are the lanes, then these two. ----

  localparam int unsigned Ring = Ports, Bridge = Ports + 1, Masters = Ports + 2;

  burst_t ar[Masters];
  logic [31:0] aw[Masters];
  write_beat_t w[Masters];
  read_beat_t r;
  logic [Masters-1:0] ar_valid, ar_ready, r_valid, r_ready, aw_valid, aw_ready, w_valid, w_ready;
  logic [Masters-1:0] b_failed, b_valid, b_ready;

  mrc_dma_memory #(.Masters(Masters), .Bytes(MemoryBytes)) u_memory (
    .clk_i, .rst_i(rst_q),
    .ar_i(ar), .ar_valid_i(ar_valid), .ar_ready_o(ar_ready),
    .r_o(r), .r_valid_o(r_valid), .r_ready_i(r_ready),
    .aw_i(aw), .aw_valid_i(aw_valid), .aw_ready_o(aw_ready),
    .w_i(w), .w_valid_i(w_valid), .w_ready_o(w_ready),
    .b_failed_o(b_failed), .b_valid_o(b_valid), .b_ready_i(b_ready)
  );

  // ---- The NIC's register ports, and their masters ----

  localparam int unsigned Host = 0, Firmware = 1;

  word_access_t access[2];
  word_answer_t nic_answer[2], port_answer[2];
  logic nic_start[2], port_start[2], nic_interrupt[2];
  logic [Ports-1:0] port_interrupt;
  logic request, bad_frame, cpu_stopped;

  mrc_uart_bridge #(.ClockKhz(ClockKhz), .Baud(Baud), .MemoryBytes(MemoryBytes)) u_bridge (
    .clk_i, .rst_i, .uart_rx_i, .uart_tx_o,
    .register_o(access[Host]), .nic_start_o(nic_start[Host]), .nic_answer_i(nic_answer[Host]),
    .port_start_o(port_start[Host]), .port_answer_i(port_answer[Host]),
    .address_o(aw[Bridge]), .ar_valid_o(ar_valid[Bridge]), .ar_ready_i(ar_ready[Bridge]),
    .r_i(r), .r_valid_i(r_valid[Bridge]),
    .aw_valid_o(aw_valid[Bridge]), .aw_ready_i(aw_ready[Bridge]),
    .w_o(w[Bridge]), .w_valid_o(w_valid[Bridge]), .w_ready_i(w_ready[Bridge]),
    .b_failed_i(b_failed[Bridge]), .b_valid_i(b_valid[Bridge]),
    .reset_o(reset_request), .request_o(request), .bad_frame_o(bad_frame)
  );

  assign ar[Bridge] = '{address: aw[Bridge], length: '0};
  assign {r_ready[Bridge], b_ready[Bridge]} = '1;

  mrc_cpu #(.RamBytes(FirmwareBytes), .RamFile(FirmwareFile), .Interrupts(Ports + 1)) u_cpu (
    .clk_i, .rst_i(rst_q), .access_o(access[Firmware]),
    .nic_start_o(nic_start[Firmware]), .nic_answer_i(nic_answer[Firmware]),
    .port_start_o(port_start[Firmware]), .port_answer_i(port_answer[Firmware]),
    .interrupts_i({port_interrupt, nic_interrupt[Firmware]}), .stopped_o(cpu_stopped)
  );

  logic [19:0] reg_address[2];
  logic [31:0] reg_wdata[2], reg_rdata[2];
  logic [1:0] reg_bresp[2], reg_rresp[2];
  logic reg_awvalid[2], reg_awready[2], reg_wvalid[2], reg_wready[2], reg_bvalid[2];
  logic reg_arvalid[2], reg_arready[2], reg_rvalid[2], always_ready[2];

  for (genvar side = 0; side < 2; side++) begin : gen_registers
    assign reg_address[side] = access[side].address;
    assign reg_wdata[side] = access[side].data;
    assign always_ready[side] = 1'b1;

    mrc_axil_master u_master (
      .clk_i, .rst_i(rst_q),
      .start_i(nic_start[side]), .write_i(access[side].write), .answer_o(nic_answer[side]),
      .awvalid_o(reg_awvalid[side]), .awready_i(reg_awready[side]),
      .wvalid_o(reg_wvalid[side]), .wready_i(reg_wready[side]),
      .bresp_i(reg_bresp[side]), .bvalid_i(reg_bvalid[side]),
      .arvalid_o(reg_arvalid[side]), .arready_i(reg_arready[side]),
      .rdata_i(reg_rdata[side]), .rresp_i(reg_rresp[side]), .rvalid_i(reg_rvalid[side])
    );
  end

  // ---- The ports, each with its lane ----

  logic [11:2] bus_address;
  logic [31:0] bus_wdata, bus_rdata[Ports];
  logic [Ports-1:0] bus_read, bus_write, bus_done, links, traffic;

  mrc_port_bus #(.Ports(Ports)) u_port_bus (
    .clk_i, .rst_i(rst_q),
    .cpu_access_i(access[Firmware]), .cpu_start_i(port_start[Firmware]),
    .cpu_answer_o(port_answer[Firmware]),
    .bridge_access_i(access[Host]), .bridge_start_i(port_start[Host]),
    .bridge_answer_o(port_answer[Host]),
    .address_o(bus_address), .data_o(bus_wdata), .read_o(bus_read), .write_o(bus_write),
    .data_i(bus_rdata), .done_i(bus_done)
  );

  logic [31:0] dma_araddr[Ports], dma_rdata[Ports], dma_awaddr[Ports], dma_wdata[Ports];
  logic [7:0] dma_arlen[Ports], unused_dma_awlen[Ports];
  logic [3:0] dma_wstrb[Ports], tx_tkeep[Ports], rx_tkeep[Ports];
  logic [1:0] dma_rresp[Ports], dma_bresp[Ports];
  logic dma_arvalid[Ports], dma_arready[Ports], dma_rlast[Ports], dma_rvalid[Ports];
  logic dma_rready[Ports], dma_awvalid[Ports], dma_awready[Ports], dma_wlast[Ports];
  logic dma_wvalid[Ports], dma_wready[Ports], dma_bvalid[Ports], dma_bready[Ports];
  logic [31:0] tx_tdata[Ports], rx_tdata[Ports];
  logic link_up[Ports], tx_tlast[Ports], tx_tvalid[Ports], tx_tready[Ports];
  logic rx_tlast[Ports], rx_tuser[Ports], rx_tvalid[Ports];

  for (genvar p = 0; p < Ports; p++) begin : gen_port
    assign ar[p] = '{address: dma_araddr[p], length: dma_arlen[p]};
    assign aw[p] = dma_awaddr[p];
    assign w[p] = '{last: dma_wlast[p], strobes: dma_wstrb[p], data: dma_wdata[p]};
    assign {ar_valid[p], aw_valid[p], w_valid[p]} = {dma_arvalid[p], dma_awvalid[p], dma_wvalid[p]};
    assign {dma_arready[p], dma_awready[p], dma_wready[p]} = {ar_ready[p], aw_ready[p], w_ready[p]};
    assign {dma_rdata[p], dma_rresp[p], dma_rlast[p]} = {r.data, axi_response(r.failed), r.last};
    assign dma_bresp[p] = axi_response(b_failed[p]);
    assign {dma_rvalid[p], dma_bvalid[p]} = {r_valid[p], b_valid[p]};
    assign {r_ready[p], b_ready[p]} = {dma_rready[p], dma_bready[p]};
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
      .mdio_i(mdio_i[p]), .link_up_o(link_up[p]),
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

  logic [31:0] ring_araddr, ring_wdata, unused_deadline;
  logic [7:0] ring_arlen, unused_ring_awlen;
  logic [3:0] ring_wstrb;
  logic ring_wlast, unused_idle, unused_deadline_valid;

  assign ar[Ring] = '{address: ring_araddr, length: ring_arlen};
  assign w[Ring] = '{last: ring_wlast, strobes: ring_wstrb, data: ring_wdata};

  mrc_nic #(
    .Lanes(Ports), .LaneBytes(4), .RingBytes(4), .DmaAddrWidth(32), .Qps(Qps),
    .Cqs(Cqs), .Keys(Keys), .WindowSlots(WindowSlots),
    .CacheEntries(CacheEntries), .StashEntries(StashEntries), .PoolEvs(0),
    .BufferBytes(BufferBytes), .InFlight(InFlight), .PortMbps(1000), .ClockKhz(ClockKhz),
    .Ipv4(Ipv4), .Srh(Srh), .Nscc(Nscc)
  ) u_nic (
    .clk_i, .rst_i(rst_q), .time_i(time_now),
    .idle_o(unused_idle), .deadline_o(unused_deadline), .deadline_valid_o(unused_deadline_valid),

    .reg_awaddr_i(reg_address), .reg_awvalid_i(reg_awvalid), .reg_awready_o(reg_awready),
    .reg_wdata_i(reg_wdata), .reg_wvalid_i(reg_wvalid), .reg_wready_o(reg_wready),
    .reg_bresp_o(reg_bresp), .reg_bvalid_o(reg_bvalid), .reg_bready_i(always_ready),
    .reg_araddr_i(reg_address), .reg_arvalid_i(reg_arvalid), .reg_arready_o(reg_arready),
    .reg_rdata_o(reg_rdata), .reg_rresp_o(reg_rresp), .reg_rvalid_o(reg_rvalid),
    .reg_rready_i(always_ready), .interrupt_o(nic_interrupt),

    .ring_araddr_o(ring_araddr), .ring_arlen_o(ring_arlen),
    .ring_arvalid_o(ar_valid[Ring]), .ring_arready_i(ar_ready[Ring]),
    .ring_rdata_i(r.data), .ring_rresp_i(axi_response(r.failed)), .ring_rlast_i(r.last),
    .ring_rvalid_i(r_valid[Ring]), .ring_rready_o(r_ready[Ring]),
    .ring_awaddr_o(aw[Ring]), .ring_awlen_o(unused_ring_awlen),
    .ring_awvalid_o(aw_valid[Ring]), .ring_awready_i(aw_ready[Ring]),
    .ring_wdata_o(ring_wdata), .ring_wstrb_o(ring_wstrb), .ring_wlast_o(ring_wlast),
    .ring_wvalid_o(w_valid[Ring]), .ring_wready_i(w_ready[Ring]),
    .ring_bresp_i(axi_response(b_failed[Ring])), .ring_bvalid_i(b_valid[Ring]),
    .ring_bready_o(b_ready[Ring]),

    .dma_araddr_o(dma_araddr), .dma_arlen_o(dma_arlen), .dma_arvalid_o(dma_arvalid),
    .dma_arready_i(dma_arready), .dma_rdata_i(dma_rdata), .dma_rresp_i(dma_rresp),
    .dma_rlast_i(dma_rlast), .dma_rvalid_i(dma_rvalid), .dma_rready_o(dma_rready),
    .dma_awaddr_o(dma_awaddr), .dma_awlen_o(unused_dma_awlen), .dma_awvalid_o(dma_awvalid),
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
