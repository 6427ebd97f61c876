// Resets both ends of a clock crossing, even if the far clock is stopped just now, as a PHY's is
// during its own reset. The near end is held until the far end has been reset and has left it.
module mrc_reset_bridge (
  input  logic clk_i,
  input  logic rst_i,
  output logic near_rst_o,

  input  logic far_clk_i,
  output logic far_rst_o
);
  logic request_q, requested, answered;

  mrc_synchroniser u_request (.clk_i(far_clk_i), .async_i(request_q), .sync_o(requested));
  mrc_synchroniser u_answer (.clk_i, .async_i(far_rst_o), .sync_o(answered));

  always_ff @(posedge far_clk_i) far_rst_o <= requested;

  always_ff @(posedge clk_i) begin
    request_q  <= rst_i || request_q && !answered;
    near_rst_o <= rst_i || request_q || answered;
  end
endmodule
