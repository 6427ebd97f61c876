`include "mrc_assert.svh"

// Counts work in flight by the epoch in which it began. A fence flips the epoch and waits for the
// old one to drain, which needs no pause and lets work end in any order.
module mrc_epoch_counter #(
  parameter int unsigned Width = 10
) (
  input  logic       clk_i,
  input  logic       rst_i,
  input  logic       epoch_i,

  input  logic [1:0] begun_i,  // How many begin in this cycle, under epoch_i.
  input  logic       ended_i,
  input  logic       ended_epoch_i,

  output logic       drained_o,  // Nothing of the other epoch is left.
  output logic       empty_o
);
  logic [1:0] none;

  for (genvar epoch = 0; epoch < 2; epoch++) begin : gen_epoch
    logic [Width-1:0] count_q;
    logic signed [2:0] change;

    assign change = {1'b0, epoch_i == 1'(epoch) ? begun_i : 2'd0} -
                    {2'b0, ended_i && ended_epoch_i == 1'(epoch)};
    assign none[epoch] = count_q == '0;

    always_ff @(posedge clk_i) count_q <= rst_i ? '0 : count_q + Width'(change);
  end

  assign drained_o = none[!epoch_i];
  assign empty_o = none == '1;

  `MRC_ASSERT_IF(EndsOnlyWhatBegan, ended_i, !none[ended_epoch_i])
endmodule
