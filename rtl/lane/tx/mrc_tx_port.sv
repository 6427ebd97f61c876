`include "mrc_assert.svh"

// The handshake with the MAC, which a dead link must not be able to stall.
//
// While the link is down, frames that have not begun are dropped, even one already on offer. A
// frame that has begun is finished, unless the MAC then refuses a beat for Timeout cycles. In that
// case its rest is dropped, and one stray beat with tlast closes it before the next frame is sent.
module mrc_tx_port import mrc_lane_pkg::*; #(
  parameter int unsigned Timeout = 256
) (
  input  logic       clk_i,
  input  logic       rst_i,
  input  logic       link_up_i,

  input  logic       last_i,
  input  logic       valid_i,
  output logic       ready_o,

  output logic       tlast_o,
  output logic       tvalid_o,
  input  logic       tready_i,

  output tx_events_t events_o
);
  logic begun_q, dropping_q, unclosed_q;
  logic begun_d, dropping_d, sent, ended;
  logic [$clog2(Timeout):0] stalled_q;

  assign tvalid_o = valid_i && !dropping_q;
  assign tlast_o = last_i || unclosed_q;
  assign ready_o = dropping_q || tready_i && !unclosed_q;

  assign sent = tvalid_o && tready_i;
  assign ended = valid_i && ready_o && last_i;
  assign begun_d = valid_i && ready_o ? !last_i : begun_q;
  assign dropping_d = !begun_d ? !link_up_i : dropping_q || stalled_q[$clog2(Timeout)];

  always_ff @(posedge clk_i) begin
    begun_q    <= begun_d;
    dropping_q <= dropping_d;
    stalled_q  <= tvalid_o && !tready_i && !link_up_i ? stalled_q + 1'b1 : '0;
    events_o   <= '{tx_link_down: ended && dropping_q, tx_frames: ended && !dropping_q};

    if (sent) unclosed_q <= 1'b0;
    if (begun_d && dropping_d && !dropping_q) unclosed_q <= 1'b1;
    if (rst_i) begin
      begun_q <= '0;
      dropping_q <= '0;
      unclosed_q <= '0;
      stalled_q <= '0;
      events_o <= '0;
    end
  end

  `MRC_ASSERT_IF(FrameNeverPauses, begun_q, valid_i)
endmodule
