`include "mrc_assert.svh"

// Gives a crossing's frames to a MAC, on its clock: a beat in every cycle that it takes one, and
// never a gap within a frame.
//
// While the link is down, frames are dropped and counted whether the MAC is ready or not, so none
// is left to go out later. If that, or the card's reset, comes within a frame, the next beat ends
// it with tuser. Only the MAC's own reset withdraws a beat that is on offer.
module mrc_mac_sender import mrc_card_pkg::*; (
  input  logic         clk_i,
  input  logic         rst_i,
  input  logic         mac_rst_i,
  input  logic         link_up_i,  // On any clock.

  input  frame_beat_t  beat_i,
  input  logic         push_i,
  output logic         room_o,     // For a beat two cycles from now.

  output beat_data_t   tdata_o,
  output beat_keep_t   tkeep_o,
  output logic         tlast_o,
  output logic         tuser_o,
  output logic         tvalid_o,
  input  logic         tready_i,

  output send_counts_t counts_o
);
  frame_beat_t beat;
  logic link_up, up_q, valid, unused_empty;
  logic open_q, broken_q, dropping_q, sent_q, dropped_q;
  logic free, drops, aborts, sends;

  mrc_synchroniser u_link (.clk_i, .async_i(link_up_i), .sync_o(link_up));

  assign free = !tvalid_o || tready_i;
  assign drops = dropping_q || !up_q;
  assign aborts = open_q && (drops || broken_q);
  assign sends = valid && !drops && !aborts;

  // It keeps the MAC's ready away from the block RAMs.
  mrc_credit_fifo #(.data_t(frame_beat_t), .Depth(16), .Slack(4)) u_beats (
    .clk_i, .rst_i, .in_i(beat_i), .push_i, .room_o,
    .out_o(beat), .out_valid_o(valid), .out_ready_i(drops || free && !aborts),
    .empty_o(unused_empty)
  );

  always_ff @(posedge clk_i) begin
    up_q     <= link_up && !mac_rst_i && !rst_i;
    broken_q <= aborts && !free;
    if (free) begin
      tvalid_o <= sends || aborts;
      open_q   <= sends && !beat.last;
      tlast_o  <= aborts || beat.last;
      tuser_o  <= aborts;
      if (valid) begin
        tdata_o <= beat.data;
        tkeep_o <= keep_of(beat.last_byte);
      end
    end
    if (mac_rst_i) begin
      tvalid_o <= '0;
      open_q <= '0;
    end

    if (valid) dropping_q <= drops && !beat.last;
    dropped_q <= valid && drops && beat.last;
    sent_q    <= tvalid_o && tready_i && tlast_o && !tuser_o;
    if (dropped_q) counts_o.dropped <= counts_o.dropped + 1'b1;
    if (sent_q) counts_o.sent <= counts_o.sent + 1'b1;
    if (rst_i) begin
      dropping_q <= '0;
      dropped_q <= '0;
      sent_q <= '0;
      counts_o <= '0;
    end
  end

  logic unused;
  assign unused = beat.bad;

  `MRC_ASSERT_IF(FrameNeverPauses, open_q && !aborts, valid)
endmodule
