`include "proof.svh"

// A queue in any state is reset through the bridge, between two clocks of any speeds. clk_i has an
// edge at every instant.
module reset_bridge_proof #(
  parameter bit NearWrites = 1'b1
) (
  input logic clk_i, near_clk_i, far_clk_i,
  input logic reset_i, push_i, ready_i
);
  `RESET_FIRST
  `ASSUME(clk_i)

  logic near_rst, far_rst, out_valid, near_rst_q, reset_q, released, released_q;

  mrc_reset_bridge dut (
    .clk_i(near_clk_i), .rst_i(reset_i), .near_rst_o(near_rst), .far_clk_i, .far_rst_o(far_rst)
  );

  mrc_async_fifo #(.data_t(logic), .Depth(8)) u_fifo (
    .in_clk_i(NearWrites ? near_clk_i : far_clk_i), .in_rst_i(NearWrites ? near_rst : far_rst),
    .out_clk_i(NearWrites ? far_clk_i : near_clk_i), .out_rst_i(NearWrites ? far_rst : near_rst),
    .in_i(1'b0), .in_push_i(push_i), .in_room_o(),
    .out_o(), .out_valid_o(out_valid), .out_ready_i(ready_i)
  );

  assign released = near_rst_q && !near_rst;

  always_ff @(posedge clk_i) begin
    near_rst_q <= near_rst;
    released_q <= !rst_i && (released_q || released);
    if (near_clk_i || rst_i) reset_q <= reset_i;
  end

  // The FPGA's flip-flops power up at 0.
  `ASSUME(!rst_i || {dut.request_q, dut.u_request.first_q, dut.requested, far_rst,
                     dut.u_answer.first_q, dut.answered, near_rst} == '0)
  `ASSUME(!(reset_i && !reset_q && near_rst))
  `ASSUME(!(push_i && near_rst))

  `CLAIM(FarEndLeavesResetFirst, released, !far_rst)
  `CLAIM(QueueStartsEmpty, released,
         {u_fifo.write_q, u_fifo.write_gray_q, u_fifo.u_write_pointer.first_q,
          u_fifo.write_gray_seen,
          u_fifo.read_q, u_fifo.read_gray_q, u_fifo.u_read_pointer.first_q, u_fifo.read_gray_seen,
          u_fifo.read_seen_q, out_valid} == '0)

  `COVER(ResetsASecondTime, released && released_q)
endmodule
