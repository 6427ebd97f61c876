`include "proof.svh"

// A lane's AXI write channels, for any jobs and any stalls.
module lane_write_proof #(
  parameter int unsigned Bytes = 4,
  localparam int unsigned OffsetWidth = $clog2(Bytes)
) (
  input logic                   clk_i,
  input logic [15:0]            job_addr_i,
  input logic [OffsetWidth-1:0] job_offset_i,
  input logic [11:0]            job_last_byte_i,
  input logic [3:0]             job_end_i,
  input logic [8*Bytes-1:0]     read_data_i,
  input logic job_write_i, job_buffered_i, job_valid_i, ticket_ready_i, awready_i, wready_i
);
  `RESET_FIRST

  logic [15:0] awaddr;
  logic [7:0] awlen;
  logic [8*Bytes-1:0] wdata;
  logic [Bytes-1:0] wstrb;
  logic awvalid, wlast, wvalid;

  mrc_rx_dma #(.Bytes(Bytes), .AddrWidth(16), .PointerWidth(4)) dut (
    .*, .job_ready_o(), .read_pointer_o(), .read_o(),
    .ticket_burst_o(), .ticket_last_o(), .ticket_valid_o(),
    .awaddr_o(awaddr), .awlen_o(awlen), .awvalid_o(awvalid),
    .wdata_o(wdata), .wstrb_o(wstrb), .wlast_o(wlast), .wvalid_o(wvalid)
  );

  logic [15:0] burst_end;
  assign burst_end = 16'(awaddr[11:0]) + ((16'(awlen) + 1'b1) << OffsetWidth);

  `CLAIM(Aligned, awvalid, awaddr[OffsetWidth-1:0] == '0)
  `CLAIM(StaysInItsPage, awvalid, burst_end <= 16'd4096)
  `HELD(assert, AddressHeld, awvalid, awready_i, {awaddr, awlen})
  `HELD(assert, DataHeld, wvalid, wready_i, {wdata, wstrb, wlast})
  `FIFO_LEMMA(Beats, dut.u_w.u_fifo)

  `COVER(EndsOnTheBoundary, awvalid && burst_end == 16'd4096 && awlen > 8'd2)
  `COVER(OffersDataWithoutWaitingForTheAddress, wvalid && awvalid && AddressHeld_stalled_q)
endmodule
