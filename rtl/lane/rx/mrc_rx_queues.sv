// The descriptors that wait for the transport, in three rings of one RAM: feedback, requests that
// hold a place, and refusals, which are the requests that were trimmed or found no place.
//
// Feedback has every other turn, and the rest alternate. A refusal is only worth its NACK, so it
// waits until there is room to send one. Its ring holds the bursts of an incast. While the ring is
// long the newest goes first, or else every NACK would come too late to slow its sender.
//
// It takes a descriptor in every cycle and gives one every other cycle, three cycles later at the
// soonest.
module mrc_rx_queues import mrc_wire_pkg::*, mrc_lane_pkg::*; #(
  parameter int unsigned Refusals = 2048  // The other two rings are half as long.
) (
  input  logic        clk_i,
  input  logic        rst_i,

  input  rx_packet_t  packet_i,
  input  logic        valid_i,
  output logic        ready_o,  // For this kind of packet. Always for one that is held.
  output logic [15:0] held_o,  // How many of those wait.

  input  logic        nack_room_i,
  output rx_packet_t  packet_o,
  output logic        valid_o,
  input  logic        ready_i,

  output logic        idle_o
);
  typedef enum logic [1:0] {Feedback, Held, Refused} ring_e;
  typedef logic [$clog2(Refusals):0] pointer_t;  // With a bit to tell full from empty.

  localparam int unsigned Rings = 3, ShortBits = $clog2(Refusals) - 1, LongLog = 7;

  function automatic pointer_t address(ring_e ring, logic [ShortBits:0] pointer);
    return ring == Refused ? {1'b1, pointer[ShortBits:0]}
                           : {1'b0, ring == Held, pointer[ShortBits-1:0]};
  endfunction

  (* ram_style = "registers" *) pointer_t tails_q[Rings], heads_q[Rings];
  pointer_t counts[Rings], next;
  logic [Rings-1:0] waiting;
  ring_e to, from;
  logic write, read, reading_q, may_refuse, has_request, feedback_first_q, refusal_first_q;
  logic newest_first_q, from_tail;

  for (genvar ring = 0; ring < Rings; ring++) begin : gen_ring
    assign counts[ring] = tails_q[ring] - heads_q[ring];
    assign waiting[ring] = tails_q[ring] != heads_q[ring];

    always_ff @(posedge clk_i) begin
      if (write && to == ring_e'(ring)) tails_q[ring] <= tails_q[ring] + 1'b1;
      if (read && from == ring_e'(ring)) begin
        if (from_tail) tails_q[ring] <= next;
        else heads_q[ring] <= heads_q[ring] + 1'b1;
      end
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

  assign may_refuse = waiting[Refused] && nack_room_i && !(newest_first_q && valid_i);
  assign has_request = waiting[Held] || may_refuse;
  assign from = waiting[Feedback] && (feedback_first_q || !has_request) ? Feedback
              : may_refuse && (refusal_first_q || !waiting[Held]) ? Refused : Held;
  assign from_tail = from == Refused && newest_first_q;
  assign next = from_tail ? tails_q[Refused] - 1'b1 : heads_q[from];
  assign read = (waiting[Feedback] || has_request) && !reading_q && (!valid_o || ready_i);

  mrc_large_table #(.data_t(rx_packet_t), .Depth(2 * Refusals)) u_rings (
    .clk_i, .write_i(write), .write_index_i(address(to, tails_q[to][ShortBits:0])),
    .write_data_i(packet_i),
    .read_i(read), .read_index_i(address(from, next[ShortBits:0])), .data_o(packet_o)
  );

  always_ff @(posedge clk_i) begin
    reading_q <= read;
    valid_o   <= reading_q || (valid_o && !ready_i);
    newest_first_q <= counts[Refused] >> LongLog != '0;
    if (read) feedback_first_q <= from != Feedback;
    if (read && from != Feedback) refusal_first_q <= from == Held;
    if (rst_i) begin
      reading_q        <= 1'b0;
      valid_o          <= 1'b0;
      feedback_first_q <= 1'b1;
      refusal_first_q  <= 1'b0;
    end
  end

  assign held_o = 16'(counts[Held]);
  assign idle_o = waiting == '0 && !reading_q && !valid_o;
endmodule
