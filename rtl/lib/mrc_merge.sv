// Joins streams in turn, into a register. in_ready_o follows out_ready_i combinationally.
module mrc_merge #(
  parameter type         data_t = logic [31:0],
  parameter int unsigned Inputs = 2,
  localparam int unsigned IndexWidth = Inputs > 1 ? $clog2(Inputs) : 1
) (
  input  logic                  clk_i,
  input  logic                  rst_i,

  input  data_t                 in_i[Inputs],
  input  logic [Inputs-1:0]     in_valid_i,
  output logic [Inputs-1:0]     in_ready_o,

  output data_t                 out_o,
  output logic [IndexWidth-1:0] out_source_o,
  output logic                  out_valid_o,
  input  logic                  out_ready_i
);
  logic [Inputs-1:0] grant;
  logic [IndexWidth-1:0] source;
  logic free, take;

  assign free = !out_valid_o || out_ready_i;
  assign take = free && in_valid_i != '0;
  assign in_ready_o = free ? grant : '0;

  mrc_arbiter #(.Inputs(Inputs)) u_arbiter (
    .clk_i, .rst_i, .request_i(in_valid_i), .grant_o(grant), .index_o(source), .taken_i(take)
  );

  always_ff @(posedge clk_i) begin
    if (take) begin
      out_o        <= in_i[Inputs > 1 ? source : '0];
      out_source_o <= source;
    end
    if (free) out_valid_o <= take;
    if (rst_i) out_valid_o <= 1'b0;
  end
endmodule
