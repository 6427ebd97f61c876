`include "proof.svh"

// A lane's AXI read address channel. The RTL's own assertion is that an address is held.
module lane_read_proof import mrc_lane_pkg::*; #(
  parameter int unsigned Bytes = 64
) (
  input logic         clk_i,
  input tx_fragment_t fragment_i,
  input logic         fragment_valid_i, arready_i, allowed_i, beat_freed_i, packet_freed_i
);
  `RESET_FIRST

  logic [15:0] araddr, burst_end;
  logic [7:0] arlen;
  logic arvalid;

  mrc_tx_reader #(.Bytes(Bytes), .DmaAddrWidth(16), .Fragments(2)) dut (
    .*, .backlog_o(), .packet_issued_o(), .araddr_o(araddr), .arlen_o(arlen), .arvalid_o(arvalid),
    .piece_o(), .piece_valid_o(), .piece_ready_i(1'b1), .space_o(), .packets_o()
  );

  assign burst_end = 16'(araddr[11:0]) + ((16'(arlen) + 1'b1) << $clog2(Bytes));

  `ASSUME(!fragment_valid_i || dut.queue_ready)
  `ASSUME(!fragment_i.is_inline || 32'(fragment_i.length) <= InlineRowBytes)

  `CLAIM(Aligned, arvalid, araddr[$clog2(Bytes)-1:0] == '0)
  `CLAIM(StaysInItsPage, arvalid, burst_end <= 16'd4096)

  `COVER(EndsOnTheBoundary, arvalid && burst_end == 16'd4096 && arlen > 8'd2)
endmodule
