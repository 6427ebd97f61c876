// An MRC NIC: one transport, and a lane for each plane of the fabric.
//
// The AXI4 masters omit the optional signals, so the defaults hold: one ID, incrementing bursts of
// the bus's full width. Ethernet frames have no FCS, and their first byte is bits 7:0.
module mrc_nic #(
  parameter int unsigned Lanes        = 8,
  parameter int unsigned LaneBytes    = 64,
  parameter int unsigned RingBytes    = 32,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned Qps          = 1024,
  parameter int unsigned Cqs          = 1024,
  parameter int unsigned Keys         = 2048,
  parameter int unsigned WindowSlots  = 131072,
  parameter int unsigned CacheEntries = 4096,
  parameter int unsigned StashEntries = 32768,
  parameter int unsigned BufferBytes  = 32768,  // Of payload, each way in each lane.
  parameter int unsigned InFlight     = 64,     // Packets whose DMA each lane overlaps, each way.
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
endmodule
