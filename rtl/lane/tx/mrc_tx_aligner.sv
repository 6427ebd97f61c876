`include "mrc_assert.svh"

// Packs the bytes of a packet's fragments, read or inline and at any alignment, into whole beats
// that start with the payload's first byte and end with zeros. It rests a cycle between fragments.
module mrc_tx_aligner import mrc_lane_pkg::*; import mrc_tx_pkg::*; #(
  parameter int unsigned Bytes = 64
) (
  input  logic               clk_i,
  input  logic               rst_i,

  input  piece_t             piece_i,
  input  logic               piece_valid_i,
  output logic               piece_ready_o,

  input  logic [8*Bytes-1:0] rdata_i,
  input  logic               rerror_i,
  input  logic               rvalid_i,
  output logic               rready_o,

  input  inline_row_t        slice_i,  // Its row is there no later than its piece.
  output logic               slice_ready_o,
  output logic               row_ready_o,

  // Neither can be refused. payload_o may come one cycle before the packet's last beat.
  output logic [8*Bytes-1:0] beat_o,
  output logic               beat_valid_o,
  output payload_t           payload_o,
  output logic               payload_valid_o
);
  localparam int unsigned OffsetWidth = $clog2(Bytes);
  localparam int unsigned SliceBytes = Bytes < InlineRowBytes ? Bytes : InlineRowBytes;

  typedef logic [8*Bytes-1:0] beat_t;
  typedef logic [OffsetWidth-1:0] offset_t;
  typedef logic [OffsetWidth:0] total_t;
  typedef logic [$bits(payload_len_t)-OffsetWidth-1:0] beats_t;

  // Count bytes as they arrive. fill_q of them wait for their beat to be completed.
  offset_t first_q, last_q, fill_q;
  beats_t beats_left_q;
  total_t total;
  logic final_q, ends_packet_q, closing_q;
  tx_outcome_e outcome_q, closed_q;

  beat_t data_q;
  offset_t rotation_q, kept_q;
  logic data_valid_q, emit_q;

  logic copying_q, take_piece;

  assign slice_ready_o = copying_q;
  assign piece_ready_o = !rready_o && !copying_q;
  assign take_piece = piece_ready_o && piece_valid_i;
  assign row_ready_o = copying_q ? final_q : take_piece && piece_i.is_inline && piece_i.empty;
  assign total = total_t'(fill_q) + total_t'(offset_t'((final_q ? last_q : '1) - first_q)) + 1'b1;

  always_ff @(posedge clk_i) begin
    data_valid_q    <= 1'b0;
    emit_q          <= 1'b0;
    closing_q       <= 1'b0;
    payload_valid_o <= closing_q;

    if (closing_q) begin
      kept_q    <= fill_q;
      emit_q    <= fill_q != '0;
      fill_q    <= '0;
      closed_q  <= outcome_q;
      outcome_q <= TxSent;
    end

    if (take_piece) begin
      rready_o      <= !piece_i.empty && !piece_i.is_inline;
      copying_q     <= !piece_i.empty && piece_i.is_inline;
      closing_q     <= piece_i.empty && piece_i.last;
      ends_packet_q <= piece_i.last;
      first_q       <= offset_t'(piece_i.first_byte);
      last_q        <= offset_t'(piece_i.last_byte);
      beats_left_q  <= beats_t'(piece_i.last_byte >> OffsetWidth);
      final_q       <= piece_i.last_byte >> OffsetWidth == '0;
      if (closing_q || outcome_q == TxSent) outcome_q <= piece_i.outcome;
    end

    if (rready_o && rvalid_i || copying_q) begin
      data_q <= rdata_i;
      if (copying_q) data_q[8*SliceBytes-1:0] <= slice_i[8*SliceBytes-1:0];
      data_valid_q <= 1'b1;
      rotation_q   <= first_q - fill_q;
      kept_q       <= fill_q;
      emit_q       <= total[OffsetWidth];
      fill_q       <= offset_t'(total);
      first_q      <= '0;
      beats_left_q <= beats_left_q - 1'b1;
      final_q      <= beats_left_q == beats_t'(1);
      rready_o     <= rready_o && !final_q;
      copying_q    <= copying_q && !final_q;
      closing_q    <= final_q && ends_packet_q;
      if (rready_o && rerror_i) outcome_q <= TxBusError;
    end

    if (rst_i) begin
      rready_o <= '0;
      copying_q <= '0;
      closing_q <= '0;
      data_valid_q <= '0;
      emit_q <= '0;
      payload_valid_o <= '0;
      fill_q    <= '0;
      outcome_q <= TxSent;
    end
  end

  // Rotate new bytes in behind those that wait. What wraps round begins the next beat.
  beat_t wrapped_q;
  logic wrapped_waits_q;  // Otherwise what waits is in beat_o.
  count_t emitted_q;

  assign payload_o = '{outcome: closed_q, beats: emitted_q + count_t'(emit_q)};

  always_ff @(posedge clk_i) begin
    beat_valid_o <= emit_q;
    if (data_valid_q || emit_q) begin : pack
      beat_t rotated, fresh, waiting;
      rotated = beat_t'({data_q, data_q} >> {rotation_q, 3'b000});
      fresh   = '1 << {kept_q, 3'b000};
      waiting = wrapped_waits_q ? wrapped_q : beat_o;
      beat_o          <= waiting & ~fresh | (data_valid_q ? rotated & fresh : '0);
      wrapped_q       <= rotated;
      wrapped_waits_q <= emit_q;
    end
    if (emit_q) emitted_q <= payload_o.beats;
    if (payload_valid_o || rst_i) emitted_q <= '0;
    if (rst_i) beat_valid_o <= 1'b0;
  end

  logic unused_bits;
  assign unused_bits = ^{piece_i.first_byte, slice_i};

  `MRC_ASSERT_IF(FailedFragmentsAreNotRead, rready_o, outcome_q inside {TxSent, TxBusError})
endmodule
