// Names the QP that has double turns: of a few that are near the end of their last message, the one
// that has least left.
//
// With equal turns, messages that start together also end together. A program that starts another
// as each completes then leaves the wire idle for a round trip, again and again. A leader ends
// early, while the others still fill the wire. Longer turns would send most of the link's rate to
// one peer, where senders then collide. A fixed set of messages gains nothing from a leader, so
// there is one only for 16,384 packets after a QP has run out of work.
//
// It follows one visit of the segmenter a cycle, and takes account of it from the next.
module mrc_turn_leader import mrc_lane_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,

  input  logic        visit_i,
  input  qp_t         visit_qp_i,
  input  logic [31:8] remaining_i,  // Of its message.
  input  logic        sends_i,      // It sends a packet of its last message,
  input  logic        last_i,       // which is the last of that,
  input  logic        first_i,      // or the first.
  input  logic        ends_turn_i,
  input  logic        many_i,       // So many QPs wait that they would not fall idle often.

  input  qp_t         qp_i,
  output logic        leads_o
);
  localparam int unsigned NearLog = 21;  // 2 MiB is more than a round trip at any rate.

  qp_t leader_q;
  logic [NearLog-1:8] remaining_q;
  logic [13:0] packets_left_q;
  logic held_q, goes_on, is_leader, overtakes;

  assign leads_o = held_q && qp_i == leader_q;
  assign is_leader = held_q && visit_qp_i == leader_q;
  assign goes_on = sends_i && !last_i && packets_left_q != '0 && !many_i &&
                   remaining_i[31:NearLog] == '0;
  assign overtakes = goes_on && ends_turn_i && (!held_q || remaining_i[NearLog-1:8] < remaining_q);

  always_ff @(posedge clk_i) begin
    if (visit_i && (is_leader || overtakes)) begin
      held_q <= goes_on;
      leader_q <= visit_qp_i;
      remaining_q <= remaining_i[NearLog-1:8];
    end
    if (visit_i && sends_i && packets_left_q != '0) packets_left_q <= packets_left_q - 1'b1;
    if (visit_i && sends_i && last_i && !first_i) packets_left_q <= '1;
    if (rst_i) begin
      held_q <= 1'b0;
      packets_left_q <= '0;
    end
  end
endmodule
