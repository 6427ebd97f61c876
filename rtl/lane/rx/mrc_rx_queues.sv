// The descriptors that wait for the transport, in three rings of one RAM: feedback, requests that
// hold a place, and refusals, which are the requests that were trimmed or found no place.
//
// Feedback goes first, and the other two take turns. A refusal is only worth its NACK, so it waits
// until there is room to send one. Its ring is long enough for the bursts of an incast.
//
// It takes a descriptor in every cycle and gives one every other cycle, three cycles later at the
// soonest.
module mrc_rx_queues import mrc_wire_pkg::*, mrc_lane_pkg::*; #(
  parameter int unsigned Refusals = 2048,  // The other two rings are half as long.
  parameter int unsigned Backlog  = 32
) (
  input  logic       clk_i,
  input  logic       rst_i,

  input  rx_packet_t packet_i,
  input  logic       valid_i,
  output logic       ready_o,  // For this kind of packet. Always for one that is held.
  output logic       behind_o,  // Backlog held requests are waiting.

  input  logic       nack_room_i,
  output rx_packet_t packet_o,
  output logic       valid_o,
  input  logic       ready_i,

  output logic       idle_o
);
  typedef enum logic [1:0] {Feedback, Held, Refused} ring_e;
  typedef logic [$clog2(Refusals):0] pointer_t;  // With a bit to tell full from empty.

  localparam int unsigned Rings = 3, ShortBits = $clog2(Refusals) - 1;

  function automatic pointer_t address(ring_e ring, logic [ShortBits:0] pointer);
    return ring == Refused ? {1'b1, pointer[ShortBits:0]}
                           : {1'b0, ring == Held, pointer[ShortBits-1:0]};
  endfunction

  pointer_t tails_q[Rings], heads_q[Rings], counts[Rings];
  logic [Rings-1:0] waiting;
  ring_e to, from;
  logic write, read, reading_q, may_refuse, refusal_first_q;

  for (genvar ring = 0; ring < Rings; ring++) begin : gen_ring
    assign counts[ring] = tails_q[ring] - heads_q[ring];
    assign waiting[ring] = tails_q[ring] != heads_q[ring];

    always_ff @(posedge clk_i) begin
      if (write && to == ring_e'(ring)) tails_q[ring] <= tails_q[ring] + 1'b1;
      if (read && from == ring_e'(ring)) heads_q[ring] <= heads_q[ring] + 1'b1;
      if (rst_i) begin
        tails_q[ring] <= '0;
        heads_q[ring] <= '0;
      end
    end
  end

  assign to = packet_i.held ? Held : is_request(packet_i.bth.opcode) ? Refused : Feedback;
  assign ready_o = to == Held ||
                   !(to == Refused ? counts[Refused][ShortBits+1] : counts[Feedback][ShortBits]);
  assign write = valid_i && ready_o;

  assign may_refuse = waiting[Refused] && nack_room_i;
  assign from = waiting[Feedback] ? Feedback
              : may_refuse && (refusal_first_q || !waiting[Held]) ? Refused : Held;
  assign read = (waiting[Feedback] || waiting[Held] || may_refuse) && !reading_q &&
                (!valid_o || ready_i);

  mrc_large_table #(.data_t(rx_packet_t), .Depth(2 * Refusals)) u_rings (
    .clk_i, .write_i(write), .write_index_i(address(to, tails_q[to][ShortBits:0])),
    .write_data_i(packet_i),
    .read_i(read), .read_index_i(address(from, heads_q[from][ShortBits:0])), .data_o(packet_o)
  );

  always_ff @(posedge clk_i) begin
    reading_q <= read;
    valid_o   <= reading_q || (valid_o && !ready_i);
    behind_o  <= 32'(counts[Held]) >= Backlog;
    if (read && from != Feedback) refusal_first_q <= from == Held;
    if (rst_i) begin
      reading_q       <= 1'b0;
      valid_o         <= 1'b0;
      refusal_first_q <= 1'b0;
    end
  end

  assign idle_o = waiting == '0 && !reading_q && !valid_o;
endmodule
