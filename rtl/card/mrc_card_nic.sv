// mrc_nic with a card's widths, and with its buses as structs. It adds no logic.
module mrc_card_nic import mrc_system_pkg::*, mrc_card_pkg::*; #(
  parameter int unsigned Lanes         = 2,
  parameter int unsigned DmaAddrWidth  = 48,
  parameter int unsigned Qps           = 256,
  parameter int unsigned Cqs           = 256,
  parameter int unsigned Keys          = 512,
  parameter int unsigned WindowSlots   = 32768,
  parameter int unsigned CacheEntries  = 1024,
  parameter int unsigned StashEntries  = 4096,
  parameter int unsigned PoolEvs       = 512,
  parameter int unsigned BufferBytes   = 32768,
  parameter int unsigned InFlight      = 64,
  parameter int unsigned PortMbps      = 100000,
  parameter int unsigned ClockKhz      = 250000,
  parameter int unsigned TxBufferBytes = 65536
) (
  input  logic                 clk_i,
  input  logic                 rst_i,
  input  logic [31:0]          time_i,

  input  word_request_t        reg_request_i [2],
  output word_response_t       reg_response_o[2],
  output logic                 interrupt_o   [2],
  output logic [2:0]           vectors_o,

  // The lanes' masters, and then that of the rings.
  output card_read_request_t   read_request_o  [Lanes+1],
  input  card_read_response_t  read_response_i [Lanes+1],
  output card_write_request_t  write_request_o [Lanes+1],
  input  card_write_response_t write_response_i[Lanes+1],

  input  logic                 link_up_i  [Lanes],
  output beat_data_t           tx_tdata_o [Lanes],
  output beat_keep_t           tx_tkeep_o [Lanes],
  output logic                 tx_tlast_o [Lanes],
  output logic                 tx_tvalid_o[Lanes],
  input  logic                 tx_tready_i[Lanes],
  input  beat_data_t           rx_tdata_i [Lanes],
  input  beat_keep_t           rx_tkeep_i [Lanes],
  input  logic                 rx_tlast_i [Lanes],
  input  logic                 rx_tuser_i [Lanes],
  input  logic                 rx_tvalid_i[Lanes]
);
  logic [19:0] reg_awaddr[2], reg_araddr[2];
  logic [31:0] reg_wdata[2], reg_rdata[2];
  logic [1:0] reg_bresp[2], reg_rresp[2];
  logic reg_awvalid[2], reg_awready[2], reg_wvalid[2], reg_wready[2], reg_bvalid[2], reg_bready[2];
  logic reg_arvalid[2], reg_arready[2], reg_rvalid[2], reg_rready[2];

  for (genvar p = 0; p < 2; p++) begin : gen_registers
    logic unused;

    assign reg_awaddr[p]  = 20'(reg_request_i[p].aw_addr);
    assign reg_awvalid[p] = reg_request_i[p].aw_valid;
    assign reg_wdata[p]   = reg_request_i[p].w_data;
    assign reg_wvalid[p]  = reg_request_i[p].w_valid;
    assign reg_bready[p]  = reg_request_i[p].b_ready;
    assign reg_araddr[p]  = 20'(reg_request_i[p].ar_addr);
    assign reg_arvalid[p] = reg_request_i[p].ar_valid;
    assign reg_rready[p]  = reg_request_i[p].r_ready;
    assign reg_response_o[p] = '{
        aw_ready: reg_awready[p], w_ready: reg_wready[p], b_valid: reg_bvalid[p],
        b_resp: reg_bresp[p], ar_ready: reg_arready[p], r_valid: reg_rvalid[p],
        r_resp: reg_rresp[p], r_data: reg_rdata[p]
    };
    assign unused = ^{reg_request_i[p].aw_addr[31:20], reg_request_i[p].ar_addr[31:20]};
  end

  localparam int unsigned Masters = Lanes + 1, Ring = Lanes;

  logic [DmaAddrWidth-1:0] araddr[Masters], awaddr[Masters];
  beat_data_t rdata[Masters], wdata[Masters];
  beat_keep_t wstrb[Masters];
  logic [7:0] arlen[Masters], awlen[Masters];
  logic [1:0] rresp[Masters], bresp[Masters];
  logic arvalid[Masters], arready[Masters], rlast[Masters], rvalid[Masters], rready[Masters];
  logic awvalid[Masters], awready[Masters], wlast[Masters], wvalid[Masters], wready[Masters];
  logic bvalid[Masters], bready[Masters];

  for (genvar m = 0; m < Masters; m++) begin : gen_master
    assign read_request_o[m] = '{ar_valid: arvalid[m], r_ready: rready[m],
                                 ar: '{addr: 48'(araddr[m]), len: arlen[m]}};
    assign write_request_o[m] = '{aw_valid: awvalid[m], w_valid: wvalid[m], b_ready: bready[m],
                                  aw: '{addr: 48'(awaddr[m]), len: awlen[m]},
                                  w: '{last: wlast[m], strb: wstrb[m], data: wdata[m]}};
    assign arready[m] = read_response_i[m].ar_ready;
    assign rdata[m]   = read_response_i[m].r.data;
    assign rresp[m]   = read_response_i[m].r.resp;
    assign rlast[m]   = read_response_i[m].r.last;
    assign rvalid[m]  = read_response_i[m].r_valid;
    assign awready[m] = write_response_i[m].aw_ready;
    assign wready[m]  = write_response_i[m].w_ready;
    assign bresp[m]   = write_response_i[m].b_resp;
    assign bvalid[m]  = write_response_i[m].b_valid;
  end

  logic [31:0] unused_deadline;
  logic unused_idle, unused_deadline_valid;

  mrc_nic #(
    .Lanes(Lanes), .LaneBytes(BeatBytes), .RingBytes(BeatBytes), .DmaAddrWidth(DmaAddrWidth),
    .Qps(Qps), .Cqs(Cqs), .Keys(Keys), .WindowSlots(WindowSlots), .CacheEntries(CacheEntries),
    .StashEntries(StashEntries), .PoolEvs(PoolEvs), .BufferBytes(BufferBytes), .InFlight(InFlight),
    .PortMbps(PortMbps), .ClockKhz(ClockKhz), .TxBufferBytes(TxBufferBytes)
  ) u_nic (
    .clk_i, .rst_i, .time_i,
    .idle_o(unused_idle), .deadline_o(unused_deadline), .deadline_valid_o(unused_deadline_valid),

    .reg_awaddr_i(reg_awaddr), .reg_awvalid_i(reg_awvalid), .reg_awready_o(reg_awready),
    .reg_wdata_i(reg_wdata), .reg_wvalid_i(reg_wvalid), .reg_wready_o(reg_wready),
    .reg_bresp_o(reg_bresp), .reg_bvalid_o(reg_bvalid), .reg_bready_i(reg_bready),
    .reg_araddr_i(reg_araddr), .reg_arvalid_i(reg_arvalid), .reg_arready_o(reg_arready),
    .reg_rdata_o(reg_rdata), .reg_rresp_o(reg_rresp), .reg_rvalid_o(reg_rvalid),
    .reg_rready_i(reg_rready), .interrupt_o, .vectors_o,

    .ring_araddr_o(araddr[Ring]), .ring_arlen_o(arlen[Ring]), .ring_arvalid_o(arvalid[Ring]),
    .ring_arready_i(arready[Ring]), .ring_rdata_i(rdata[Ring]), .ring_rresp_i(rresp[Ring]),
    .ring_rlast_i(rlast[Ring]), .ring_rvalid_i(rvalid[Ring]), .ring_rready_o(rready[Ring]),
    .ring_awaddr_o(awaddr[Ring]), .ring_awlen_o(awlen[Ring]), .ring_awvalid_o(awvalid[Ring]),
    .ring_awready_i(awready[Ring]), .ring_wdata_o(wdata[Ring]), .ring_wstrb_o(wstrb[Ring]),
    .ring_wlast_o(wlast[Ring]), .ring_wvalid_o(wvalid[Ring]), .ring_wready_i(wready[Ring]),
    .ring_bresp_i(bresp[Ring]), .ring_bvalid_i(bvalid[Ring]), .ring_bready_o(bready[Ring]),

    .dma_araddr_o(araddr[0:Lanes-1]), .dma_arlen_o(arlen[0:Lanes-1]),
    .dma_arvalid_o(arvalid[0:Lanes-1]), .dma_arready_i(arready[0:Lanes-1]),
    .dma_rdata_i(rdata[0:Lanes-1]), .dma_rresp_i(rresp[0:Lanes-1]), .dma_rlast_i(rlast[0:Lanes-1]),
    .dma_rvalid_i(rvalid[0:Lanes-1]), .dma_rready_o(rready[0:Lanes-1]),
    .dma_awaddr_o(awaddr[0:Lanes-1]), .dma_awlen_o(awlen[0:Lanes-1]),
    .dma_awvalid_o(awvalid[0:Lanes-1]), .dma_awready_i(awready[0:Lanes-1]),
    .dma_wdata_o(wdata[0:Lanes-1]), .dma_wstrb_o(wstrb[0:Lanes-1]), .dma_wlast_o(wlast[0:Lanes-1]),
    .dma_wvalid_o(wvalid[0:Lanes-1]), .dma_wready_i(wready[0:Lanes-1]),
    .dma_bresp_i(bresp[0:Lanes-1]), .dma_bvalid_i(bvalid[0:Lanes-1]),
    .dma_bready_o(bready[0:Lanes-1]),

    .link_up_i, .tx_tdata_o, .tx_tkeep_o, .tx_tlast_o, .tx_tvalid_o, .tx_tready_i,
    .rx_tdata_i, .rx_tkeep_i, .rx_tlast_i, .rx_tuser_i, .rx_tvalid_i
  );
endmodule
