// Ethernet's CRC-32 over whole 32-bit words, one beat a cycle, with frames back to back.
//
// done_o follows the last beat by one cycle when Bytes is 4, two when it is 8 or 16, three when it
// is 32 or 64, and four when it is 128. crc_o is the reflected register, not inverted, and is valid
// with done_o. The inputs feed the XOR tree directly, so drive them from registers.
//
// Without Rewind the latency is always one cycle and crc_o holds until the next beat, but it also
// covers the zeros that fill a short last beat. That is enough for checking a frame.
module mrc_crc32 #(
  parameter int unsigned Bytes  = 64,
  parameter logic [31:0] Preset = 32'hDEBB20E3,  // Stands for the iCRC's eight leading 0xFF bytes.
  parameter bit          Rewind = 1'b1,
  localparam int unsigned Words = Bytes / 4
) (
  input  logic                   clk_i,

  input  logic                   valid_i,
  input  logic                   first_i,
  input  logic                   last_i,
  input  logic [8*Bytes-1:0]     data_i,   // Byte 0 is bits 7:0.
  input  logic [$clog2(Words):0] words_i,  // With last_i: the words that count, 1 to Words.

  output logic                   done_o,
  output logic [31:0]            crc_o
);
  if (!(Bytes inside {4, 8, 16, 32, 64, 128})) begin : gen_bad_bytes
    $error("Bytes must be a power of two from 4 to 128");
  end

  localparam logic [31:0] Polynomial = 32'hEDB88320;
  localparam int unsigned Bits = 8 * Bytes;
  localparam int unsigned Rewinds = Rewind ? $clog2(Words) : 0;
  localparam int unsigned Stages = (Rewinds + 1) / 2;

  typedef logic [31:0][Bits-1:0] beat_masks_t;
  typedef logic [31:0][31:0] rewind_masks_t;

  // Row j selects the bits of a beat whose parity is bit j of the register after it. The rows obey
  // the register's own recurrence, so only the feedback row needs a pass over the bits.
  function automatic beat_masks_t beat_masks();
    beat_masks_t masks;
    logic [Bits-1:0] feedback = '0, row = '0;
    logic [31:0] column = 32'd1;
    for (int i = Bits - 1; i >= 0; i--) begin
      feedback[i] = column[0];
      column = (column >> 1) ^ (column[0] ? Polynomial : '0);
    end
    for (int j = 31; j >= 0; j--) begin
      row = (row >> 1) ^ (Polynomial[j] ? feedback : '0);
      masks[j] = row;
    end
    return masks;
  endfunction

  // The same for running the register backwards over some words of zeros.
  function automatic rewind_masks_t rewind_masks(int words);
    rewind_masks_t masks = '0;
    logic [31:0] column = 32'd1;
    for (int i = -32 * words; i < 32; i++) begin
      if (i >= 0) for (int j = 0; j < 32; j++) masks[j][i] = column[j];
      column = column[31] ? (column ^ Polynomial) << 1 | 32'd1 : column << 1;
    end
    return masks;
  endfunction

  localparam beat_masks_t BeatMasks = beat_masks();

  // A short last beat is filled with zeros, which the stages after it undo.
  typedef logic [$clog2(Words):0] words_t;
  logic [31:0] crc_q;
  words_t excess_q;
  logic done_q;

  always_ff @(posedge clk_i) begin
    done_q <= valid_i && last_i;
    if (valid_i) begin : absorb
      logic [Bits-1:0] beat;
      logic [31:0] crc;
      beat = data_i;
      if (last_i) begin
        for (int w = 1; w < Words; w++) if (words_t'(w) >= words_i) beat[32*w+:32] = '0;
      end
      beat[31:0] ^= first_i ? Preset : crc_q;
      for (int j = 0; j < 32; j++) crc[j] = ^(beat & BeatMasks[j]);
      crc_q    <= crc;
      excess_q <= words_t'(Words) - words_i;
    end
  end

  // Each stage undoes two bits' worth of the excess.
  for (genvar s = 0; s <= Stages; s++) begin : gen_stage
    logic [31:0] crc;
    words_t excess;
    logic done;

    if (s == 0) begin : gen_input
      assign crc = crc_q;
      assign excess = excess_q;
      assign done = done_q;
    end else begin : gen_rewind
      localparam rewind_masks_t Near = rewind_masks(1 << (2 * s - 2));
      localparam rewind_masks_t Far = rewind_masks(2 * s <= Rewinds ? 2 << (2 * s - 2) : 0);

      always_ff @(posedge clk_i) begin
        done <= gen_stage[s-1].done;
        if (gen_stage[s-1].done) begin : rewind
          logic [31:0] near, far;
          near = gen_stage[s-1].crc;
          if (gen_stage[s-1].excess[0]) begin
            for (int j = 0; j < 32; j++) near[j] = ^(gen_stage[s-1].crc & Near[j]);
          end
          far = near;
          if (2 * s <= Rewinds && gen_stage[s-1].excess[1]) begin
            for (int j = 0; j < 32; j++) far[j] = ^(near & Far[j]);
          end
          crc    <= far;
          excess <= gen_stage[s-1].excess >> 2;
        end
      end
    end
  end

  assign done_o = gen_stage[Stages].done;
  assign crc_o  = gen_stage[Stages].crc;

  words_t unused_excess;
  assign unused_excess = gen_stage[Stages].excess;
endmodule
