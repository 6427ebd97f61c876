`include "mrc_assert.svh"

// Decides how much of a large payload buffer a lane may use. A slow host needs all of it for reads
// in flight. With a quick one it would be a queue, in which every resend and every other QP waits.
//
// The limit starts low whenever the lane is empty. It grows by a beat for each cycle in which the
// lane has reached it and starves, and decays while more payload stands than the wire needs. A bus
// that is short of bandwidth starves the lane at any limit, and more reads would only queue in the
// host: so the limit stays within twice what the latency of the first read calls for.
module mrc_tx_read_limit import mrc_tx_pkg::*; #(
  parameter int unsigned Bytes   = 64,
  parameter int unsigned Beats   = 2048,
  parameter int unsigned Packets = 192
) (
  input  logic                     clk_i,
  input  logic                     rst_i,

  input  logic [$clog2(Beats):0]   reserved_beats_i,  // Being read, or stored.
  input  logic [$clog2(Packets):0] reserved_packets_i,
  input  logic [$clog2(Beats):0]   stored_beats_i,
  input  logic [$clog2(Packets):0] stored_packets_i,
  input  logic                     starved_i,   // A frame could be chosen, but there is none.
  input  logic                     awaiting_i,  // Read data is due,
  input  logic                     arrived_i,   // and is here.

  output logic                     allowed_o    // Another fragment may be read, whatever its size.
);
  // What a packet counts for besides its payload, so that short ones do not stand in hundreds.
  localparam int unsigned PacketBeats = 4;
  // The largest payload, and enough behind it to ride out a short pause of the bus.
  localparam int unsigned Least = MaxPayloadBytes / Bytes + 64;
  // A change shows only a read's latency later. A faster decay would overshoot and starve the lane.
  localparam int unsigned DecayCycles = 32;
  // The limit counts as reached from this far below, so that it grows while a read is being issued.
  localparam int unsigned Margin = 8;
  localparam int unsigned Width = $clog2(Beats + PacketBeats * Packets + 2 * Margin);

  if (Beats < Least) begin : gen_bad_beats
    $error("The buffer is too small to need a limit");
  end

  typedef logic [Width-1:0] beats_t;

  beats_t reserved, stored;
  beats_t limit_q, latency_q;  // The latter counts from Least, until it limits nothing.
  logic [$clog2(DecayCycles)-1:0] standing_q;
  logic timed_q, grow_q, decay_q;

  assign reserved = beats_t'(reserved_beats_i) + beats_t'(PacketBeats * reserved_packets_i);
  assign stored = beats_t'(stored_beats_i) + beats_t'(PacketBeats * stored_packets_i);

  always_ff @(posedge clk_i) begin
    allowed_o <= reserved < limit_q;
    grow_q    <= starved_i && reserved + beats_t'(Margin) >= limit_q && limit_q >> 1 < latency_q;
    decay_q   <= 1'b0;
    if (stored > beats_t'(Least)) begin
      standing_q <= standing_q + 1'b1;
      decay_q    <= standing_q == '1 && limit_q > beats_t'(Least);
    end
    if (grow_q != decay_q) limit_q <= limit_q + (decay_q ? '1 : beats_t'(1));

    if (arrived_i) timed_q <= 1'b1;
    if (awaiting_i && !timed_q && !latency_q[Width-1]) latency_q <= latency_q + 1'b1;

    if (reserved_beats_i == '0 && reserved_packets_i == '0 || rst_i) begin
      allowed_o  <= 1'b1;
      limit_q    <= beats_t'(Least);
      latency_q  <= beats_t'(Least);
      standing_q <= '0;
      timed_q    <= 1'b0;
      grow_q     <= 1'b0;
      decay_q    <= 1'b0;
    end
  end

  // Or a packet's first fragments could shut out its last.
  `MRC_ASSERT(LargestPayloadFits, limit_q >= beats_t'(Least))
endmodule
