// Round-robin choice among requests. The grant is combinational, and moves on when it is taken.
module mrc_arbiter #(
  parameter int unsigned Inputs = 2,
  localparam int unsigned IndexWidth = Inputs > 1 ? $clog2(Inputs) : 1
) (
  input  logic                  clk_i,
  input  logic                  rst_i,

  input  logic [Inputs-1:0]     request_i,
  output logic [Inputs-1:0]     grant_o,
  output logic [IndexWidth-1:0] index_o,
  input  logic                  taken_i
);
  logic [Inputs-1:0] after_last_q, candidates;

  assign candidates = (request_i & after_last_q) != '0 ? request_i & after_last_q : request_i;

  always_comb begin
    index_o = '0;
    for (int i = Inputs - 1; i >= 0; i--) if (candidates[i]) index_o = IndexWidth'(i);
  end
  assign grant_o = request_i & (Inputs'(1) << index_o);

  always_ff @(posedge clk_i) begin
    if (taken_i) after_last_q <= ({Inputs{1'b1}} << 1) << index_o;
    if (rst_i) after_last_q <= '0;
  end
endmodule
