// mrc_nic between four pins, so that place and route can measure the core alone. It is no use on a
// board: every input comes from a shift register and every output is folded into one bit.
module mrc_pin_harness #(
  parameter int unsigned Lanes        = 1,
  parameter int unsigned LaneBytes    = 4,
  parameter int unsigned RingBytes    = 4,
  parameter int unsigned DmaAddrWidth = 32,
  parameter int unsigned Qps          = 16,
  parameter int unsigned Cqs          = 32,
  parameter int unsigned Keys         = 64,
  parameter int unsigned WindowSlots  = 2048,
  parameter int unsigned CacheEntries = 64,
  parameter int unsigned StashEntries = 512,
  parameter int unsigned PoolEvs      = 0,
  parameter int unsigned BufferBytes  = 16384,
  parameter int unsigned InFlight     = 16,
  parameter int unsigned PortMbps     = 1000,
  parameter int unsigned ClockKhz     = 75000
) (
  input  logic core_clk_i,
  input  logic rst_ni,
  input  logic serial_i,
  output logic serial_o
);
  logic [1:0] reset_q;
  always_ff @(posedge core_clk_i) reset_q <= {reset_q[0], !rst_ni};

  logic [31:0] time_i, deadline_o;
  logic idle_o, deadline_valid_o, ring_arvalid_o, ring_arready_i, ring_rlast_i, ring_rvalid_i,
        ring_rready_o, ring_awvalid_o, ring_awready_i, ring_wlast_o, ring_wvalid_o, ring_wready_i,
        ring_bvalid_i, ring_bready_o;
  logic [DmaAddrWidth-1:0] ring_araddr_o, ring_awaddr_o;
  logic [7:0] ring_arlen_o, ring_awlen_o;
  logic [8*RingBytes-1:0] ring_rdata_i, ring_wdata_o;
  logic [2:0] vectors_o;
  logic [1:0] ring_rresp_i, ring_bresp_i;
  logic [RingBytes-1:0] ring_wstrb_o;

  logic [19:0] reg_awaddr_i[2], reg_araddr_i[2];
  logic reg_awvalid_i[2], reg_awready_o[2], reg_wvalid_i[2], reg_wready_o[2], reg_bvalid_o[2],
        reg_bready_i[2], reg_arvalid_i[2], reg_arready_o[2], reg_rvalid_o[2], reg_rready_i[2],
        interrupt_o[2];
  logic [31:0] reg_wdata_i[2], reg_rdata_o[2];
  logic [1:0] reg_bresp_o[2], reg_rresp_o[2];

  logic [DmaAddrWidth-1:0] dma_araddr_o[Lanes], dma_awaddr_o[Lanes];
  logic [7:0] dma_arlen_o[Lanes], dma_awlen_o[Lanes];
  logic dma_arvalid_o[Lanes], dma_arready_i[Lanes], dma_rlast_i[Lanes], dma_rvalid_i[Lanes],
        dma_rready_o[Lanes], dma_awvalid_o[Lanes], dma_awready_i[Lanes], dma_wlast_o[Lanes],
        dma_wvalid_o[Lanes], dma_wready_i[Lanes], dma_bvalid_i[Lanes], dma_bready_o[Lanes],
        link_up_i[Lanes], tx_tlast_o[Lanes], tx_tvalid_o[Lanes], tx_tready_i[Lanes],
        rx_tlast_i[Lanes], rx_tuser_i[Lanes], rx_tvalid_i[Lanes];
  logic [8*LaneBytes-1:0] dma_rdata_i[Lanes], dma_wdata_o[Lanes], tx_tdata_o[Lanes],
        rx_tdata_i[Lanes];
  logic [1:0] dma_rresp_i[Lanes], dma_bresp_i[Lanes];
  logic [LaneBytes-1:0] dma_wstrb_o[Lanes], tx_tkeep_o[Lanes], rx_tkeep_i[Lanes];

  // The linter checks these widths against the concatenations below.
  localparam int unsigned MainInputs  = 8 * RingBytes + 42;
  localparam int unsigned MainOutputs = 2 * DmaAddrWidth + 9 * RingBytes + 59;
  localparam int unsigned PortInputs  = 77;
  localparam int unsigned PortOutputs = 42;
  localparam int unsigned LaneInputs  = 17 * LaneBytes + 15;
  localparam int unsigned LaneOutputs = 2 * DmaAddrWidth + 18 * LaneBytes + 24;

  logic [MainInputs-1:0]             main_inputs;
  logic [MainOutputs-1:0]            main_outputs;
  logic [1:0][PortInputs-1:0]        port_inputs;
  logic [1:0][PortOutputs-1:0]       port_outputs;
  logic [Lanes-1:0][LaneInputs-1:0]  lane_inputs;
  logic [Lanes-1:0][LaneOutputs-1:0] lane_outputs;

  assign {time_i, ring_arready_i, ring_rdata_i, ring_rresp_i, ring_rlast_i, ring_rvalid_i,
          ring_awready_i, ring_wready_i, ring_bresp_i, ring_bvalid_i} = main_inputs;
  assign main_outputs = {idle_o, deadline_o, deadline_valid_o, ring_araddr_o, ring_arlen_o,
      ring_arvalid_o, ring_rready_o, ring_awaddr_o, ring_awlen_o, ring_awvalid_o, ring_wdata_o,
      ring_wstrb_o, ring_wlast_o, ring_wvalid_o, ring_bready_o, vectors_o};

  for (genvar i = 0; i < 2; i++) begin : gen_port
    assign {reg_awaddr_i[i], reg_awvalid_i[i], reg_wdata_i[i], reg_wvalid_i[i], reg_bready_i[i],
            reg_araddr_i[i], reg_arvalid_i[i], reg_rready_i[i]} = port_inputs[i];
    assign port_outputs[i] = {reg_awready_o[i], reg_wready_o[i], reg_bresp_o[i], reg_bvalid_o[i],
        reg_arready_o[i], reg_rdata_o[i], reg_rresp_o[i], reg_rvalid_o[i], interrupt_o[i]};
  end

  for (genvar i = 0; i < Lanes; i++) begin : gen_lane
    assign {dma_arready_i[i], dma_rdata_i[i], dma_rresp_i[i], dma_rlast_i[i], dma_rvalid_i[i],
            dma_awready_i[i], dma_wready_i[i], dma_bresp_i[i], dma_bvalid_i[i], link_up_i[i],
            tx_tready_i[i], rx_tdata_i[i], rx_tkeep_i[i], rx_tlast_i[i], rx_tuser_i[i],
            rx_tvalid_i[i]} = lane_inputs[i];
    assign lane_outputs[i] = {dma_araddr_o[i], dma_arlen_o[i], dma_arvalid_o[i], dma_rready_o[i],
        dma_awaddr_o[i], dma_awlen_o[i], dma_awvalid_o[i], dma_wdata_o[i], dma_wstrb_o[i],
        dma_wlast_o[i], dma_wvalid_o[i], dma_bready_o[i], tx_tdata_o[i], tx_tkeep_o[i],
        tx_tlast_o[i], tx_tvalid_o[i]};
  end

  mrc_pin_chain #(
    .Driven(MainInputs + 2 * PortInputs + Lanes * LaneInputs),
    .Observed(MainOutputs + 2 * PortOutputs + Lanes * LaneOutputs)
  ) u_chain (
    .clk_i(core_clk_i), .serial_i, .serial_o,
    .driven_o({main_inputs, port_inputs, lane_inputs}),
    .observed_i({main_outputs, port_outputs, lane_outputs})
  );

  mrc_nic #(
    .Lanes(Lanes), .LaneBytes(LaneBytes), .RingBytes(RingBytes), .DmaAddrWidth(DmaAddrWidth),
    .Qps(Qps), .Cqs(Cqs), .Keys(Keys), .WindowSlots(WindowSlots), .CacheEntries(CacheEntries),
    .StashEntries(StashEntries), .PoolEvs(PoolEvs), .BufferBytes(BufferBytes),
    .InFlight(InFlight), .PortMbps(PortMbps), .ClockKhz(ClockKhz)
  ) u_nic (.clk_i(core_clk_i), .rst_i(reset_q[1]), .*);
endmodule
