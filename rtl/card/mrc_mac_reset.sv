// Resets both ends of the crossings to one of a MAC's clocks, which may be stopped just now.
module mrc_mac_reset (
  input  logic clk_i,
  input  logic rst_i,
  output logic near_rst_o,

  input  logic far_clk_i,
  output logic far_rst_o
);
  logic near_rst, far_rst;
  logic [2:0] near_q, far_q;

  mrc_reset_bridge u_bridge (
    .clk_i, .rst_i, .near_rst_o(near_rst), .far_clk_i, .far_rst_o(far_rst)
  );

  // The near end goes last, or the far end would see its pointers jump, and send stale frames.
  always_ff @(posedge clk_i) {near_rst_o, near_q} <= {near_q, near_rst};

  // The far end stays until its synchronisers hold nothing from before.
  always_ff @(posedge far_clk_i) begin
    far_q     <= {far_q[1:0], far_rst};
    far_rst_o <= far_rst || far_q != '0;
  end
endmodule
