// Asks the bridge for one message each time that a vector rises. A request stays until it is
// acknowledged. A rise meanwhile gives one more, unless the vector has fallen again by then.
module mrc_card_interrupts #(
  parameter int unsigned Vectors = 3
) (
  input  logic               clk_i,
  input  logic               rst_i,

  input  logic [Vectors-1:0] vectors_i,
  output logic [Vectors-1:0] request_o,
  input  logic [Vectors-1:0] acknowledge_i
);
  logic [Vectors-1:0] told_q;  // A request has begun since the vector rose.

  always_ff @(posedge clk_i) begin
    told_q    <= vectors_i & (told_q | ~request_o);
    request_o <= request_o & ~acknowledge_i | ~request_o & vectors_i & ~told_q;
    if (rst_i) begin
      told_q <= '0;
      request_o <= '0;
    end
  end
endmodule
