`include "mrc_assert.svh"

// Tells the transport when the lane wants packets, and when it can take them. A packet waits here
// from its arrival until its last read is issued. Both outputs are registers.
module mrc_tx_demand import mrc_lane_pkg::*; #(
  parameter int unsigned Bytes      = 64,
  parameter int unsigned MaxWaiting = 16
) (
  input  logic         clk_i,
  input  logic         rst_i,

  input  payload_len_t length_i,
  input  logic         arrived_i,
  input  logic         issued_i,
  input  logic         backlog_i,  // Fragments come faster than they are read.

  output logic         room_o,
  output logic         almost_empty_o
);
  localparam int unsigned Promised = 8;  // Packets that may follow a cycle with room_o.
  localparam int unsigned AskCycles = 16;  // More than the transport takes to answer.
  localparam int unsigned ShortBytes = 16 * Bytes;

  logic [$clog2(MaxWaiting):0] waiting_q;
  logic [$clog2(AskCycles)-1:0] alone_q;  // The cycles for which one packet has waited alone.
  logic short_q, room, alone;

  // Beside those promised, one packet may arrive in each cycle by which room_o trails the count.
  assign room = 32'(waiting_q) <= MaxWaiting - Promised - 2;
  assign alone = waiting_q == 1;

  // Each cycle of almost_empty_o may bring a packet, and long ones would then stand in a queue. So
  // while one is still in hand, the lane asks for a single cycle and waits for the answer. Short
  // packets leave faster than their fragments can follow them here, so two of those are too few.
  always_ff @(posedge clk_i) begin
    if (arrived_i != issued_i) waiting_q <= waiting_q + (issued_i ? '1 : 1);
    if (arrived_i) short_q <= length_i >> $clog2(ShortBytes) == '0;
    alone_q        <= alone ? alone_q + 1'b1 : '0;
    room_o         <= room;
    almost_empty_o <= waiting_q == '0 || alone && alone_q == '1 || room && short_q && !backlog_i;
    if (rst_i) waiting_q <= '0;
  end

  `MRC_ASSERT(RoomIsRespected, 32'(waiting_q) <= MaxWaiting)
endmodule
