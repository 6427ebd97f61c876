`include "mrc_assert.svh"

// The handshake with the MAC, which a dead link must not be able to stall. It takes a beat a cycle
// from the iCRC's queue into the output register. A beat there stays on offer until it is taken.
//
// While the link is down, frames that have not begun are dropped. A frame that has begun is
// finished, unless the MAC then refuses a beat for Timeout cycles. In that case its rest is dropped
// behind that beat, which is repeated with tlast to close the frame.
module mrc_tx_port import mrc_lane_pkg::*; #(
  parameter int unsigned Timeout = 256
) (
  input  logic       clk_i,
  input  logic       rst_i,
  input  logic       link_up_i,

  // The head of the queue.
  input  logic       last_i,
  input  logic       valid_i,
  output logic       pop_o,
  output logic       load_o,  // The beat goes to the output register, and is not dropped.

  output logic       tlast_o,
  output logic       tvalid_o,
  input  logic       tready_i,

  output tx_events_t events_o
);
  logic begun_q, dropping_q, unclosed_q;
  logic begun_d, dropping_d, free, ended;
  logic [$clog2(Timeout):0] refused_q;

  assign free = !tvalid_o || tready_i;
  assign load_o = valid_i && free && !dropping_q && !unclosed_q;
  assign pop_o = load_o || valid_i && dropping_q;

  assign ended = pop_o && last_i;
  assign begun_d = pop_o ? !last_i : begun_q;
  assign dropping_d = !begun_d ? !link_up_i : dropping_q || refused_q[$clog2(Timeout)];

  always_ff @(posedge clk_i) begin
    begun_q    <= begun_d;
    dropping_q <= dropping_d;
    refused_q  <= !free && !link_up_i ? refused_q + 1'b1 : '0;
    events_o   <= '{tx_link_down: ended && dropping_q, tx_frames: ended && !dropping_q};

    if (free) begin
      tvalid_o   <= load_o || unclosed_q;
      tlast_o    <= last_i || unclosed_q;
      unclosed_q <= 1'b0;
    end
    if (begun_d && dropping_d && !dropping_q) unclosed_q <= 1'b1;
    if (rst_i) begin
      tvalid_o <= '0;
      begun_q <= '0;
      dropping_q <= '0;
      unclosed_q <= '0;
      refused_q <= '0;
      events_o <= '0;
    end
  end

  `MRC_ASSERT_IF(FrameNeverPauses, begun_q && (free || dropping_q), valid_i)
  `MRC_ASSERT_HELD(BeatHeld, tvalid_o, tready_i, tlast_o)
endmodule
