// A PCIe card but for its bridge and its MACs: the NIC, the processor that runs its firmware, the
// time base, and a clock crossing for each 100G port. See docs/guides/card.md.
module mrc_card import mrc_system_pkg::*, mrc_card_pkg::*; #(
  // Of mrc_nic, as in the profile 2x100g. The firmware's tables must be no smaller.
  parameter int unsigned Lanes         = 2,
  parameter int unsigned LaneBytes     = 64,
  parameter int unsigned RingBytes     = 64,
  parameter int unsigned DmaAddrWidth  = 48,
  parameter int unsigned Qps           = 32'd256,
  parameter int unsigned Cqs           = 32'd256,
  parameter int unsigned Keys          = 32'd512,
  parameter int unsigned WindowSlots   = 32'd32768,
  parameter int unsigned CacheEntries  = 32'd1024,
  parameter int unsigned StashEntries  = 32'd4096,
  parameter int unsigned PoolEvs       = 32'd512,
  parameter int unsigned BufferBytes   = 32768,
  parameter int unsigned InFlight      = 64,
  parameter int unsigned PortMbps      = 100000,
  parameter int unsigned ClockKhz      = 250000,
  parameter int unsigned TxBufferBytes = 65536,

  parameter int unsigned Reads  = 32,   // Bursts that may be outstanding at the bridge.
  parameter int unsigned Writes = 128,  // Likewise, and a power of two.

  // The firmware's image, the RAM that it is loaded into, and more RAM for its tables.
  parameter              FirmwareFile  = "mrc_card_firmware.hex",
  parameter int unsigned FirmwareBytes = 49152,
  parameter int unsigned BlankBytes    = 131072,
  // Paces firmware's search for next hops, as a power of two ticks: 0.54 s.
  parameter int unsigned SearchLog     = 22
) (
  // The bridge's clock, and its reset: synchronous, for at least 16 cycles.
  input  logic         clk_i,
  input  logic         rst_i,

  // A function reset starts as the request rises. It is done when all DMA has ended.
  input  logic         function_reset_i,
  output logic         function_reset_done_o,
  output logic         firmware_stopped_o,

  // For MSI or MSI-X: completion events, commands, and asynchronous events. Each request stays
  // until a cycle in which it is acknowledged. interrupt_o is a level, for INTx.
  output logic [2:0]   vector_request_o,
  input  logic [2:0]   vector_acknowledge_i,
  output logic         interrupt_o,

  // AXI4-Lite slave: the NIC's registers, and from 1 MiB on the ports' counters.
  input  logic [20:0]  reg_awaddr_i,
  input  logic [2:0]   reg_awprot_i,
  input  logic         reg_awvalid_i,
  output logic         reg_awready_o,
  input  logic [31:0]  reg_wdata_i,
  input  logic [3:0]   reg_wstrb_i,
  input  logic         reg_wvalid_i,
  output logic         reg_wready_o,
  output logic [1:0]   reg_bresp_o,
  output logic         reg_bvalid_o,
  input  logic         reg_bready_i,
  input  logic [20:0]  reg_araddr_i,
  input  logic [2:0]   reg_arprot_i,
  input  logic         reg_arvalid_i,
  output logic         reg_arready_o,
  output logic [31:0]  reg_rdata_o,
  output logic [1:0]   reg_rresp_o,
  output logic         reg_rvalid_o,
  input  logic         reg_rready_i,

  // AXI4 master, to the host's memory.
  output logic [3:0]   dma_awid_o,
  output logic [63:0]  dma_awaddr_o,
  output logic [7:0]   dma_awlen_o,
  output logic [2:0]   dma_awsize_o,
  output logic [1:0]   dma_awburst_o,
  output logic         dma_awlock_o,
  output logic [3:0]   dma_awcache_o,
  output logic [2:0]   dma_awprot_o,
  output logic [3:0]   dma_awqos_o,
  output logic [3:0]   dma_awregion_o,
  output logic         dma_awvalid_o,
  input  logic         dma_awready_i,
  output logic [511:0] dma_wdata_o,
  output logic [63:0]  dma_wstrb_o,
  output logic         dma_wlast_o,
  output logic         dma_wvalid_o,
  input  logic         dma_wready_i,
  input  logic [3:0]   dma_bid_i,
  input  logic [1:0]   dma_bresp_i,
  input  logic         dma_bvalid_i,
  output logic         dma_bready_o,
  output logic [3:0]   dma_arid_o,
  output logic [63:0]  dma_araddr_o,
  output logic [7:0]   dma_arlen_o,
  output logic [2:0]   dma_arsize_o,
  output logic [1:0]   dma_arburst_o,
  output logic         dma_arlock_o,
  output logic [3:0]   dma_arcache_o,
  output logic [2:0]   dma_arprot_o,
  output logic [3:0]   dma_arqos_o,
  output logic [3:0]   dma_arregion_o,
  output logic         dma_arvalid_o,
  input  logic         dma_arready_i,
  input  logic [3:0]   dma_rid_i,
  input  logic [511:0] dma_rdata_i,
  input  logic [1:0]   dma_rresp_i,
  input  logic         dma_rlast_i,
  input  logic         dma_rvalid_i,
  output logic         dma_rready_o,

  // Each port's MAC, as AXI4-Stream with no FCS. A direction is synchronous to its own clock, which
  // may stop while the link is down. With tlast, tuser says that the frame is bad.
  input  logic         link_up_i  [Lanes],  // On any clock.
  input  logic         tx_clk_i   [Lanes],
  input  logic         tx_rst_i   [Lanes],
  output logic [511:0] tx_tdata_o [Lanes],
  output logic [63:0]  tx_tkeep_o [Lanes],
  output logic         tx_tlast_o [Lanes],
  output logic         tx_tuser_o [Lanes],
  output logic         tx_tvalid_o[Lanes],
  input  logic         tx_tready_i[Lanes],
  input  logic         rx_clk_i   [Lanes],
  input  logic         rx_rst_i   [Lanes],
  input  logic [511:0] rx_tdata_i [Lanes],
  input  logic [63:0]  rx_tkeep_i [Lanes],
  input  logic         rx_tlast_i [Lanes],
  input  logic         rx_tuser_i [Lanes],
  input  logic         rx_tvalid_i[Lanes]
);
  if (LaneBytes != BeatBytes || RingBytes != BeatBytes) begin : gen_bad_width
    $error("A card's LaneBytes and RingBytes must be 64");
  end

  logic [31:0] time_now;
  logic rst_q, search_q, searched_q;

  mrc_time_base #(.ClockKhz(ClockKhz)) u_time_base (.clk_i, .rst_i(rst_q), .time_o(time_now));

  // What faces the bridge also takes the reset unregistered, and so falls silent at once.
  always_ff @(posedge clk_i) begin
    rst_q      <= rst_i;
    searched_q <= time_now[SearchLog];
    search_q   <= time_now[SearchLog] != searched_q;
  end

  // ---- Registers: the host's accesses and the processor's, to the NIC and to the ports ----

  localparam int unsigned Host = 0, Firmware = 1;

  word_request_t host_request, reg_requests[2];
  word_response_t host_response, reg_responses[2];
  word_access_t access[2];
  word_answer_t nic_answer[2], port_answer[2];
  logic nic_start[2], port_start[2], nic_interrupt[2];
  logic [Lanes-1:0] port_interrupt;

  assign host_request = '{
      aw_valid: reg_awvalid_i, aw_addr: 32'(reg_awaddr_i), w_valid: reg_wvalid_i,
      w_data: reg_wdata_i, b_ready: reg_bready_i,
      ar_valid: reg_arvalid_i, ar_addr: 32'(reg_araddr_i), r_ready: reg_rready_i
  };
  assign reg_awready_o = host_response.aw_ready;
  assign reg_wready_o  = host_response.w_ready;
  assign reg_bresp_o   = host_response.b_resp;
  assign reg_bvalid_o  = host_response.b_valid;
  assign reg_arready_o = host_response.ar_ready;
  assign reg_rdata_o   = host_response.r_data;
  assign reg_rresp_o   = host_response.r_resp;
  assign reg_rvalid_o  = host_response.r_valid;

  mrc_host_port u_host_port (
    .clk_i, .rst_i(rst_i || rst_q),
    .request_i(host_request), .strobes_i(reg_wstrb_i), .response_o(host_response),
    .reset_request_i(function_reset_i), .reset_done_o(function_reset_done_o),
    .access_o(access[Host]), .nic_start_o(nic_start[Host]), .nic_answer_i(nic_answer[Host]),
    .port_start_o(port_start[Host]), .port_answer_i(port_answer[Host])
  );

  mrc_cpu #(
    .RamBytes(FirmwareBytes), .RamFile(FirmwareFile), .BlankBytes(BlankBytes),
    .Interrupts(Lanes + 1)
  ) u_cpu (
    .clk_i, .rst_i(rst_q), .access_o(access[Firmware]),
    .nic_start_o(nic_start[Firmware]), .nic_answer_i(nic_answer[Firmware]),
    .port_start_o(port_start[Firmware]), .port_answer_i(port_answer[Firmware]),
    .interrupts_i({port_interrupt, nic_interrupt[Firmware]}), .stopped_o(firmware_stopped_o)
  );

  for (genvar side = Host; side <= Firmware; side++) begin : gen_registers
    mrc_axil_master u_master (
      .clk_i, .rst_i(rst_q), .start_i(nic_start[side]), .write_i(access[side].write),
      .address_i(32'(access[side].address)), .data_i(access[side].data),
      .answer_o(nic_answer[side]), .request_o(reg_requests[side]), .response_i(reg_responses[side])
    );
  end

  logic [11:2] bus_address;
  logic [31:0] bus_wdata, bus_rdata[Lanes];
  logic [Lanes-1:0] bus_read, bus_write, bus_done;

  mrc_port_bus #(.Ports(Lanes)) u_port_bus (
    .clk_i, .rst_i(rst_q),
    .cpu_access_i(access[Firmware]), .cpu_start_i(port_start[Firmware]),
    .cpu_answer_o(port_answer[Firmware]),
    .bridge_access_i(access[Host]), .bridge_start_i(port_start[Host]),
    .bridge_answer_o(port_answer[Host]),
    .address_o(bus_address), .data_o(bus_wdata), .read_o(bus_read), .write_o(bus_write),
    .data_i(bus_rdata), .done_i(bus_done)
  );

  // ---- Interrupts ----

  logic [2:0] vectors;

  mrc_card_interrupts u_interrupts (
    .clk_i, .rst_i(rst_i || rst_q), .vectors_i(vectors),
    .request_o(vector_request_o), .acknowledge_i(vector_acknowledge_i)
  );

  assign interrupt_o = nic_interrupt[Host];

  // ---- DMA. The masters are the lanes, and then the rings. ----

  localparam int unsigned Masters = Lanes + 1;
  localparam logic [2:0] FullWidth = 3'($clog2(BeatBytes));
  localparam logic [1:0] Incrementing = 2'b01;
  // Normal memory, and not bufferable: nothing on the way may answer a write for the bridge.
  localparam logic [3:0] Unbuffered = 4'b0010;
  localparam logic [2:0] NonSecureData = 3'b010;

  card_read_request_t read_requests[Masters], read_request;
  card_read_response_t read_responses[Masters], read_response;
  card_write_request_t write_requests[Masters], write_request;
  card_write_response_t write_responses[Masters], write_response;

  mrc_read_merge #(.Masters(Masters), .Reads(Reads)) u_reads (
    .clk_i, .rst_i(rst_i || rst_q), .request_i(read_requests), .response_o(read_responses),
    .request_o(read_request), .request_id_o(dma_arid_o),
    .response_i(read_response), .response_id_i(dma_rid_i)
  );

  assign dma_araddr_o   = 64'(read_request.ar.addr);
  assign dma_arlen_o    = read_request.ar.len;
  assign dma_arsize_o   = FullWidth;
  assign dma_arburst_o  = Incrementing;
  assign dma_arlock_o   = 1'b0;
  assign dma_arcache_o  = Unbuffered;
  assign dma_arprot_o   = NonSecureData;
  assign dma_arqos_o    = '0;
  assign dma_arregion_o = '0;
  assign dma_arvalid_o  = read_request.ar_valid;
  assign dma_rready_o   = read_request.r_ready;
  assign read_response = '{ar_ready: dma_arready_i, r_valid: dma_rvalid_i,
                           r: '{last: dma_rlast_i, resp: dma_rresp_i, data: dma_rdata_i}};

  mrc_write_merge #(.Masters(Masters), .Writes(Writes)) u_writes (
    .clk_i, .rst_i(rst_i || rst_q), .request_i(write_requests), .response_o(write_responses),
    .request_o(write_request), .response_i(write_response)
  );

  assign dma_awid_o     = '0;
  assign dma_awaddr_o   = 64'(write_request.aw.addr);
  assign dma_awlen_o    = write_request.aw.len;
  assign dma_awsize_o   = FullWidth;
  assign dma_awburst_o  = Incrementing;
  assign dma_awlock_o   = 1'b0;
  assign dma_awcache_o  = Unbuffered;
  assign dma_awprot_o   = NonSecureData;
  assign dma_awqos_o    = '0;
  assign dma_awregion_o = '0;
  assign dma_awvalid_o  = write_request.aw_valid;
  assign dma_wdata_o    = write_request.w.data;
  assign dma_wstrb_o    = write_request.w.strb;
  assign dma_wlast_o    = write_request.w.last;
  assign dma_wvalid_o   = write_request.w_valid;
  assign dma_bready_o   = write_request.b_ready;
  assign write_response = '{aw_ready: dma_awready_i, w_ready: dma_wready_i, b_valid: dma_bvalid_i,
                            b_resp: dma_bresp_i};

  // ---- The ports ----

  beat_data_t tx_tdata[Lanes], rx_tdata[Lanes];
  beat_keep_t tx_tkeep[Lanes], rx_tkeep[Lanes];
  logic link_up[Lanes], tx_tlast[Lanes], tx_tvalid[Lanes], tx_tready[Lanes];
  logic rx_tlast[Lanes], rx_tuser[Lanes], rx_tvalid[Lanes];

  for (genvar p = 0; p < Lanes; p++) begin : gen_port
    mrc_card_port u_port (
      .clk_i, .rst_i(rst_q), .tick_i(search_q), .mac_link_up_i(link_up_i[p]),
      .mac_tx_clk_i(tx_clk_i[p]), .mac_tx_rst_i(tx_rst_i[p]), .mac_tx_tdata_o(tx_tdata_o[p]),
      .mac_tx_tkeep_o(tx_tkeep_o[p]), .mac_tx_tlast_o(tx_tlast_o[p]),
      .mac_tx_tuser_o(tx_tuser_o[p]), .mac_tx_tvalid_o(tx_tvalid_o[p]),
      .mac_tx_tready_i(tx_tready_i[p]),
      .mac_rx_clk_i(rx_clk_i[p]), .mac_rx_rst_i(rx_rst_i[p]), .mac_rx_tdata_i(rx_tdata_i[p]),
      .mac_rx_tkeep_i(rx_tkeep_i[p]), .mac_rx_tlast_i(rx_tlast_i[p]),
      .mac_rx_tuser_i(rx_tuser_i[p]), .mac_rx_tvalid_i(rx_tvalid_i[p]),
      .link_up_o(link_up[p]),
      .tx_tdata_i(tx_tdata[p]), .tx_tkeep_i(tx_tkeep[p]), .tx_tlast_i(tx_tlast[p]),
      .tx_tvalid_i(tx_tvalid[p]), .tx_tready_o(tx_tready[p]),
      .rx_tdata_o(rx_tdata[p]), .rx_tkeep_o(rx_tkeep[p]), .rx_tlast_o(rx_tlast[p]),
      .rx_tuser_o(rx_tuser[p]), .rx_tvalid_o(rx_tvalid[p]),
      .bus_addr_i(bus_address), .bus_read_i(bus_read[p]), .bus_write_i(bus_write[p]),
      .bus_wdata_i(bus_wdata), .bus_rdata_o(bus_rdata[p]), .bus_done_o(bus_done[p]),
      .interrupt_o(port_interrupt[p])
    );
  end

  // ---- The NIC ----

  mrc_card_nic #(
    .Lanes(Lanes), .DmaAddrWidth(DmaAddrWidth), .Qps(Qps), .Cqs(Cqs), .Keys(Keys),
    .WindowSlots(WindowSlots), .CacheEntries(CacheEntries), .StashEntries(StashEntries),
    .PoolEvs(PoolEvs), .BufferBytes(BufferBytes), .InFlight(InFlight), .PortMbps(PortMbps),
    .ClockKhz(ClockKhz), .TxBufferBytes(TxBufferBytes)
  ) u_core (
    .clk_i, .rst_i(rst_q), .time_i(time_now),
    .reg_request_i(reg_requests), .reg_response_o(reg_responses),
    .interrupt_o(nic_interrupt), .vectors_o(vectors),
    .read_request_o(read_requests), .read_response_i(read_responses),
    .write_request_o(write_requests), .write_response_i(write_responses),
    .link_up_i(link_up),
    .tx_tdata_o(tx_tdata), .tx_tkeep_o(tx_tkeep), .tx_tlast_o(tx_tlast), .tx_tvalid_o(tx_tvalid),
    .tx_tready_i(tx_tready),
    .rx_tdata_i(rx_tdata), .rx_tkeep_i(rx_tkeep), .rx_tlast_i(rx_tlast), .rx_tuser_i(rx_tuser),
    .rx_tvalid_i(rx_tvalid)
  );

  logic unused;
  assign unused = ^{reg_awprot_i, reg_arprot_i, dma_bid_i};
endmodule
