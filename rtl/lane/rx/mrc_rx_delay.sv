// Delays a wide value by a fixed number of cycles, moving it only when it is valid.
module mrc_rx_delay #(
  parameter type         data_t = logic [31:0],
  parameter int unsigned Cycles = 3
) (
  input  logic  clk_i,
  input  logic  rst_i,

  input  data_t in_i,
  input  logic  in_valid_i,

  output data_t out_o,
  output logic  out_valid_o
);
  for (genvar s = 0; s < Cycles; s++) begin : gen_stage
    data_t data_q;
    logic valid_q;

    if (s == 0) begin : gen_first
      always_ff @(posedge clk_i) begin
        if (in_valid_i) data_q <= in_i;
        valid_q <= in_valid_i && !rst_i;
      end
    end else begin : gen_later
      always_ff @(posedge clk_i) begin
        if (gen_stage[s-1].valid_q) data_q <= gen_stage[s-1].data_q;
        valid_q <= gen_stage[s-1].valid_q && !rst_i;
      end
    end
  end

  assign out_o       = gen_stage[Cycles-1].data_q;
  assign out_valid_o = gen_stage[Cycles-1].valid_q;
endmodule
