// Copies a word to another clock, over and over. The copy is always a value that the word had, at
// most nine cycles of the slower clock before. Either clock may stop. Reset both sides together.
module mrc_value_crossing #(
  parameter type data_t = logic [31:0]
) (
  input  logic  in_clk_i,
  input  logic  in_rst_i,
  input  data_t in_i,

  input  logic  out_clk_i,
  input  logic  out_rst_i,
  output data_t out_o  // 0 after a reset.
);
  data_t held_q;  // Still from before offered_q changes until taken_q has followed.
  logic offered_q, offered, taken_q, taken;

  mrc_synchroniser u_offered (.clk_i(out_clk_i), .async_i(offered_q), .sync_o(offered));
  mrc_synchroniser u_taken (.clk_i(in_clk_i), .async_i(taken_q), .sync_o(taken));

  always_ff @(posedge in_clk_i) begin
    if (taken == offered_q) held_q <= in_i;
    offered_q <= !taken && !in_rst_i;
  end

  always_ff @(posedge out_clk_i) begin
    if (offered != taken_q) out_o <= held_q;
    taken_q <= offered && !out_rst_i;
    if (out_rst_i) out_o <= '0;
  end
endmodule
