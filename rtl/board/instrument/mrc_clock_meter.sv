// Counts another clock's cycles, in eights, during each 4,096 of this one. That clock may be
// stopped, or up to four times as fast.
module mrc_clock_meter (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic        far_clk_i,
  output logic [11:0] count_o
);
  logic [3:0] divider_q = '0;
  logic [12:0] window_q;
  logic [11:0] count_q;
  logic slow, slow_q, changed_q;

  always_ff @(posedge far_clk_i) divider_q <= divider_q + 1'b1;

  mrc_synchroniser u_slow (.clk_i, .async_i(divider_q[3]), .sync_o(slow));

  always_ff @(posedge clk_i) begin
    slow_q    <= slow;
    changed_q <= slow != slow_q;
    window_q  <= {1'b0, window_q[11:0]} + 1'b1;
    count_q   <= (window_q[12] ? '0 : count_q) + 12'(changed_q);
    if (window_q[12]) count_o <= count_q;
    if (rst_i) begin
      window_q <= '0;
      count_q <= '0;
      count_o <= '0;
    end
  end
endmodule
