// Brings a level, or a Gray code, from another clock into this one. It takes two cycles.
module mrc_synchroniser #(
  parameter int unsigned Width = 1
) (
  input  logic             clk_i,
  input  logic [Width-1:0] async_i,
  output logic [Width-1:0] sync_o
);
  (* async_reg = "true" *) logic [Width-1:0] first_q, second_q;

  always_ff @(posedge clk_i) begin
    second_q <= first_q;
    first_q <= async_i;
  end
  assign sync_o = second_q;
endmodule
