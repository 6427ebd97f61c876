// Decides whether a QP may put a new packet in flight. The window is fixed, and set by firmware.
//
// Bytes in flight are those sent for the first time, less those that the peer reports received. A
// resend stands in for the packet that it replaces, so neither loss nor a false alarm shifts the count.
module mrc_congestion_window import mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned Qps = 1024
) (
  input  logic            clk_i,
  input  settings_write_t qp_write_i,

  input  logic            read_i,
  input  qp_t             qp_i,

  // One cycle after read_i.
  input  logic [27:0]     sent_bytes_i,
  input  logic [19:0]     rcvd_bytes_i,  // In units of 256.

  // Three cycles after read_i.
  output logic            open_o,
  output logic            closing_o  // The largest packet could shut it.
);
  localparam int LargestPacket = 4096 + 92;

  qp_settings_t settings;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Words(qp_words(QpsCongestionWindowAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i, .read_index_i(qp_i), .entry_o(settings)
  );

  logic [2:1] valid_q;
  logic signed [27:0] in_flight_q;  // The peer rounds up, which can take it below zero.
  logic [26:0] window_q;
  logic signed [28:0] spare_q;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[1], read_i};
    if (valid_q[1]) begin
      in_flight_q <= sent_bytes_i - {rcvd_bytes_i, 8'b0};
      window_q    <= 27'(settings.congestion_window);
    end
    if (valid_q[2]) spare_q <= signed'(29'(window_q)) - 29'(in_flight_q);
  end

  assign open_o = !spare_q[28] && spare_q != '0;
  assign closing_o = spare_q[28] || (spare_q[27:13] == '0 && spare_q[12:0] <= 13'(LargestPacket));

  logic unused_settings;
  assign unused_settings = ^settings;
endmodule
