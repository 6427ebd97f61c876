`include "mrc_assert.svh"

// Like mrc_epoch_counter, for work that ends in the order it began and so need not carry its epoch.
module mrc_order_fence #(
  parameter int unsigned Width = 6
) (
  input  logic clk_i,
  input  logic rst_i,
  input  logic epoch_i,

  input  logic begun_i,
  input  logic ended_i,

  output logic drained_o  // From the third cycle after the epoch flips: nothing older is left.
);
  logic [Width-1:0] count_q, old_q;
  logic epoch_q, begun_q, ended_q;

  assign drained_o = old_q == '0;

  always_ff @(posedge clk_i) begin
    epoch_q <= epoch_i;
    begun_q <= begun_i;
    ended_q <= ended_i;
    if (begun_q != ended_q) count_q <= count_q + (ended_q ? '1 : Width'(1));
    if (epoch_q != epoch_i) old_q <= count_q - Width'(ended_q);
    else if (ended_q && !drained_o) old_q <= old_q - 1'b1;
    if (rst_i) begin
      count_q <= '0;
      old_q <= '0;
      begun_q <= '0;
      ended_q <= '0;
    end
  end

  `MRC_ASSERT_IF(EndsOnlyWhatBegan, ended_q, count_q != '0)
  `MRC_ASSERT_IF(CountFits, begun_q, count_q != '1)
endmodule
