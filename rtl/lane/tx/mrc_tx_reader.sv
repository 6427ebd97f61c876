`include "mrc_assert.svh"

// Turns fragments into AXI read bursts: a fragment in three cycles, or in two if it needs no read.
// Its place in the payload buffer is reserved before it is read, so read data never waits for room.
module mrc_tx_reader import mrc_lane_pkg::*; import mrc_tx_pkg::*; #(
  parameter int unsigned Bytes        = 64,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned BufferBytes  = 32768,
  parameter int unsigned InFlight     = 64,
  parameter int unsigned Fragments    = 64,
  localparam int unsigned PacketsWidth = $clog2(InFlight) + 1,
  localparam int unsigned SpaceWidth   = $clog2(BufferBytes / Bytes) + 1
) (
  input  logic                    clk_i,
  input  logic                    rst_i,

  input  tx_fragment_t            fragment_i,
  input  logic                    fragment_valid_i,
  output logic                    backlog_o,  // Fragments come faster than they are read.
  output logic                    packet_issued_o,

  output logic [DmaAddrWidth-1:0] araddr_o,
  output logic [7:0]              arlen_o,
  output logic                    arvalid_o,
  input  logic                    arready_i,

  output piece_t                  piece_o,
  output logic                    piece_valid_o,
  input  logic                    piece_ready_i,

  output logic [SpaceWidth-1:0]   space_o,   // The beats of the buffer that are not reserved.
  output logic [PacketsWidth-1:0] packets_o,  // Those that are issued, and not yet freed.
  input  logic                    allowed_i,  // A fragment may have its place, if there is space.
  input  logic                    beat_freed_i,
  input  logic                    packet_freed_i
);
  localparam int unsigned OffsetWidth = $clog2(Bytes);
  localparam int unsigned BurstBeats = 4096 / Bytes < 256 ? 4096 / Bytes : 256;
  localparam int unsigned BurstWidth = $clog2(BurstBeats);

  typedef logic [OffsetWidth-1:0] offset_t;
  typedef logic [DmaAddrWidth-OffsetWidth-1:0] beat_addr_t;
  typedef logic [$bits(payload_len_t)-OffsetWidth-1:0] beats_t;
  typedef logic [SpaceWidth-1:0] space_t;

  typedef struct packed {
    logic         is_inline;
    beat_addr_t   beat;
    offset_t      offset;
    payload_len_t length;
    logic         last;
    tx_outcome_e  outcome;
  } fragment_t;

  // Once a fragment has failed, nothing more of its packet is read.
  fragment_t arriving, queued;
  logic failed_q, failing, queued_valid, queue_ready;
  logic [$clog2(Fragments):0] queued_count;

  assign failing = failed_q || fragment_i.outcome != TxSent;
  assign arriving = '{
      is_inline: fragment_i.is_inline, beat: fragment_i.addr[DmaAddrWidth-1:$bits(offset_t)],
      offset: fragment_i.is_inline ? '0 : offset_t'(fragment_i.addr),
      length: failing ? '0 : fragment_i.length, last: fragment_i.last, outcome: fragment_i.outcome
  };

  always_ff @(posedge clk_i) begin
    if (fragment_valid_i) failed_q <= failing && !fragment_i.last;
    if (rst_i) failed_q <= 1'b0;
  end

  logic sized_q, reserve_q, bursting_q, may_size;

  assign may_size = !sized_q || reserve_q;

  mrc_fifo #(.data_t(fragment_t), .Depth(Fragments), .BlockRam(Bytes < 32)) u_fragments (
    .clk_i, .rst_i,
    .in_i(arriving), .in_valid_i(fragment_valid_i), .in_ready_o(queue_ready),
    .out_o(queued), .out_valid_o(queued_valid), .out_ready_i(may_size),
    .count_o(queued_count)
  );

  assign backlog_o = queued_count >> 2 != '0;

  // Size the fragment. Every packet starts a new beat of the buffer; within a packet, tail_q is
  // the place in its beat of the last byte so far.
  beat_addr_t first_beat_q;
  beats_t needed_q;
  offset_t tail_q;
  payload_len_t tail;

  assign tail = queued.length + payload_len_t'(tail_q);

  always_ff @(posedge clk_i) begin
    if (may_size) sized_q <= queued_valid;
    if (may_size && queued_valid) begin
      first_beat_q       <= queued.beat;
      needed_q           <= beats_t'(tail >> OffsetWidth);
      tail_q             <= queued.last ? '1 : offset_t'(tail);
      piece_o.is_inline  <= queued.is_inline;
      piece_o.empty      <= queued.length == '0;
      piece_o.first_byte <= 7'(queued.offset);
      piece_o.last_byte  <= queued.length + payload_len_t'(queued.offset) - 1'b1;
      piece_o.last       <= queued.last;
      piece_o.outcome    <= queued.outcome;
    end
    if (rst_i) begin
      sized_q <= 1'b0;
      tail_q  <= '1;
    end
  end

  // Reserve its space. The decision is a cycle old when it takes effect, which is safe because
  // nothing but a reservation makes things worse.
  space_t space_q;
  logic [PacketsWidth-1:0] in_flight_q;
  logic issue, full;

  // The count never passes InFlight, so only the bits that are set in it need be tested.
  assign full = (in_flight_q & PacketsWidth'(InFlight)) == PacketsWidth'(InFlight);
  assign space_o = space_q;
  assign packets_o = in_flight_q;
  assign piece_valid_o = reserve_q;
  assign packet_issued_o = reserve_q && piece_o.last;

  always_ff @(posedge clk_i) begin
    reserve_q <= sized_q && !reserve_q && !bursting_q && piece_ready_i && allowed_i &&
                 space_t'(needed_q) <= space_q && !full;
    if (reserve_q || beat_freed_i) begin
      space_q <= space_q - (reserve_q ? space_t'(needed_q) : '0) + space_t'(beat_freed_i);
    end
    if (packet_issued_o != packet_freed_i) in_flight_q <= in_flight_q + (packet_freed_i ? '1 : 1);
    if (rst_i) begin
      reserve_q   <= 1'b0;
      space_q     <= space_t'(BufferBytes / Bytes);
      in_flight_q <= '0;
    end
  end

  // Cut it at multiples of the longest burst, which divides 4 KiB. Lengths are less one, as in AXI.
  beat_addr_t beat_q;
  beats_t left_q, to_boundary;

  assign to_boundary = beats_t'({~beat_q[BurstWidth-1:0]});
  assign issue = bursting_q && !arvalid_o;

  always_ff @(posedge clk_i) begin
    if (arready_i) arvalid_o <= 1'b0;
    if (issue) begin
      araddr_o   <= {beat_q, offset_t'(0)};
      arlen_o    <= left_q > to_boundary ? 8'(to_boundary) : 8'(left_q);
      arvalid_o  <= 1'b1;
      bursting_q <= left_q > to_boundary;
      beat_q     <= {beat_q[$bits(beat_q)-1:BurstWidth] + 1'b1, BurstWidth'(0)};
      left_q     <= left_q + ~to_boundary;
    end
    if (reserve_q) begin
      bursting_q <= !piece_o.empty && !piece_o.is_inline;
      beat_q     <= first_beat_q;
      left_q     <= beats_t'(piece_o.last_byte >> OffsetWidth);
    end
    if (rst_i) begin
      arvalid_o <= '0;
      bursting_q <= '0;
    end
  end

  logic unused_bits;
  assign unused_bits = ^{queue_ready, fragment_i.addr};

  `MRC_ASSERT_IF(FragmentsFit, fragment_valid_i, queue_ready)
  `MRC_ASSERT_IF(InlineDataFitsARow, fragment_valid_i && fragment_i.is_inline && !failing,
                 32'(fragment_i.length) <= InlineRowBytes)
  `MRC_ASSERT_IF(PieceIsTaken, piece_valid_o, piece_ready_i)
  `MRC_ASSERT_HELD(AddressHeld, arvalid_o, arready_i, {araddr_o, arlen_o})
endmodule
