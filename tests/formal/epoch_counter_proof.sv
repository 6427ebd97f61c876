`include "proof.svh"

module epoch_counter_proof (
  input logic       clk_i,
  input logic [1:0] begun_i,
  input logic       epoch_i, ended_i, ended_epoch_i
);
  `RESET_FIRST

  logic [1:0][4:0] in_flight_q;
  logic drained, empty;

  mrc_epoch_counter #(.Width(4)) dut (.*, .drained_o(drained), .empty_o(empty));

  always_ff @(posedge clk_i) begin
    for (int epoch = 0; epoch < 2; epoch++) begin
      in_flight_q[epoch] <= in_flight_q[epoch] + (epoch_i == epoch ? begun_i : 2'd0) -
                            (ended_i && ended_epoch_i == epoch);
    end
    if (rst_i) in_flight_q <= '0;
  end

  `ASSUME(!ended_i || in_flight_q[ended_epoch_i] != '0)
  `ASSUME(in_flight_q[0] < 16 && in_flight_q[1] < 16)

  `CLAIM(DrainedMeansNoOldWork, 1'b1, drained == (in_flight_q[!epoch_i] == '0))
  `CLAIM(EmptyMeansNoWork, 1'b1, empty == (in_flight_q == '0))

  `COVER(DrainsUnderLoad, !drained && in_flight_q[epoch_i] == 15 && ended_i)
endmodule
