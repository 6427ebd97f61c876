`include "mrc_assert.svh"

// Queues finished beats while their iCRC is computed, and writes it into the frame's last four
// bytes on the way out. Every beat is held back by the CRC's latency, so a frame never has to pause
// for it. The sender keeps at most Depth beats here, counting one back for each credit_o.
module mrc_tx_icrc import mrc_tx_pkg::*; #(
  parameter int unsigned Bytes = 64,
  parameter int unsigned Depth = 16,
  localparam int unsigned Words = Bytes / 4
) (
  input  logic                   clk_i,
  input  logic                   rst_i,

  input  logic [8*Bytes-1:0]     covered_i,
  input  logic                   covered_valid_i,
  input  logic                   covered_first_i,
  input  logic                   covered_last_i,
  input  logic [$clog2(Words):0] covered_words_i,

  // The beat with the iCRC's first byte comes at least a cycle after the last covered one.
  input  logic [8*Bytes-1:0]     beat_i,
  input  beat_place_t            place_i,
  input  logic                   valid_i,
  output logic                   credit_o,

  // The head of the queue. A beat that is popped is also loaded, unless it is to be dropped.
  output logic                   last_o,
  output logic                   valid_o,
  input  logic                   pop_i,
  input  logic                   load_i,

  output logic [8*Bytes-1:0]     data_o,
  output logic [Bytes-1:0]       keep_o
);
  localparam int unsigned CrcLatency = 1 + ($clog2(Words) + 1) / 2;

  typedef logic [8*Bytes-1:0] beat_t;
  typedef logic [$clog2(Depth):0] level_t;

  logic [31:0] new_crc, crc;
  logic crc_done, crc_valid, crc_ready;
  level_t unused_crcs;

  mrc_crc32 #(.Bytes(Bytes)) u_crc (
    .clk_i,
    .valid_i(covered_valid_i), .first_i(covered_first_i), .last_i(covered_last_i),
    .data_i(covered_i), .words_i(covered_words_i),
    .done_o(crc_done), .crc_o(new_crc)
  );

  // The CRC has no reset, so what it finishes counts only while a frame is known to be in it.
  logic [CrcLatency-1:0] ending_q;
  logic [CrcLatency-1:0] arrived;
  beat_place_t place;

  mrc_fifo #(.data_t(logic [31:0]), .Depth(Depth)) u_crcs (
    .clk_i, .rst_i,
    .in_i(new_crc), .in_valid_i(ending_q[CrcLatency-1]), .in_ready_o(crc_ready),
    .out_o(crc), .out_valid_o(crc_valid), .out_ready_i(pop_i && place.last),
    .count_o(unused_crcs)
  );

  (* ram_style = "distributed" *) beat_t beats[Depth];
  (* ram_style = "distributed" *) logic [$bits(beat_place_t)-1:0] places[Depth];
  logic [$clog2(Depth)-1:0] tail_q, head_q;
  logic [CrcLatency-1:0] arrived_q;
  level_t ripe_q;
  logic any_ripe_q;

  assign arrived = CrcLatency'({arrived_q, valid_i});
  assign place = places[head_q];
  assign last_o = place.last;
  assign valid_o = any_ripe_q;

  always_ff @(posedge clk_i) begin
    if (pop_i) head_q <= head_q + 1'b1;
    if (load_i) begin : append
      beat_t beat;
      logic [4:0] words;
      beat  = beats[head_q];
      words = place.last_words & 5'(Words - 1);

      // A frame is two bytes more than whole words, so the iCRC straddles two words of the bus.
      if (place.last || place.icrc_begins) begin
        for (int w = 0; w < Words; w++) begin
          if (place.last && 5'(w) == words) beat[32*w+:16] = ~crc[31:16];
          if (w == Words - 1 ? place.icrc_begins : place.last && 5'(w + 1) == words) begin
            beat[32*w+16+:16] = ~crc[15:0];
          end
        end
      end

      data_o <= beat;
      keep_o <= place.last ? ~('1 << {words, 2'd2}) : '1;
    end

    if (valid_i) begin
      beats[tail_q]  <= beat_i;
      places[tail_q] <= place_i;
      tail_q         <= tail_q + 1'b1;
    end

    if (arrived[CrcLatency-1] != pop_i) begin
      ripe_q     <= ripe_q + (pop_i ? '1 : level_t'(1));
      any_ripe_q <= !pop_i || ripe_q != level_t'(1);
    end
    arrived_q <= arrived;
    ending_q  <= CrcLatency'({ending_q, covered_valid_i && covered_last_i});
    credit_o  <= pop_i;

    if (rst_i) begin
      head_q <= '0;
      tail_q <= '0;
      ripe_q <= '0;
      any_ripe_q <= '0;
      arrived_q <= '0;
      ending_q <= '0;
      credit_o <= '0;
    end
  end

  logic unused_in_synthesis;
  assign unused_in_synthesis = ^{crc_done, crc_valid, crc_ready};

  `MRC_ASSERT_IF(CrcLatencyIsRight, ending_q[CrcLatency-1], crc_done && crc_ready)
  `MRC_ASSERT_IF(CrcIsInTime, pop_i && (place.last || place.icrc_begins), crc_valid)
endmodule
