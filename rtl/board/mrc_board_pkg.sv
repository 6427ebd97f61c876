`include "mrc_axi.svh"

// What the parts of a board design say to each other.
package mrc_board_pkg;
  // The buses of the DMA memory.
  `MRC_AXI_TYPES(memory, 32, 4)

  // A read beat as the memory queues it.
  typedef struct packed {
    logic        last;
    logic        failed;
    logic [31:0] data;
  } read_beat_t;

  function automatic logic [1:0] axi_response(logic failed);
    return failed ? 2'b11 : 2'b00;  // DECERR or OKAY.
  endfunction

  // ---- The pattern region: 1 GiB of DMA addresses, from 0x8000_0000, with no RAM behind it ----

  typedef logic [27:0] pattern_index_t;  // Of a word.

  typedef struct packed {
    logic [3:0]     strobes;
    pattern_index_t index;
    logic [31:0]    data;
  } pattern_write_t;

  // Takes a DMA address's top two bits.
  function automatic logic in_pattern(logic [1:0] quarter);
    return quarter == 2'b10;
  endfunction

  // No two words are the same, and each bit takes one LUT.
  function automatic logic [31:0] pattern_word(pattern_index_t index);
    logic [31:0] n;
    n = 32'(index);
    return n ^ n << 9 ^ n << 18 ^ n << 27 ^ 32'h9E37_79B9;
  endfunction

  // ---- The UART's frames. docs/reference/board-design.md describes them. ----

  localparam logic [7:0] FrameFlag = 8'h7E, FrameEscape = 8'h7D, FrameEscapedBit = 8'h20;
  localparam logic [31:0] FrameCrcResidue = 32'hDEBB_20E3;

  function automatic logic [31:0] frame_crc(logic [31:0] crc, logic [7:0] data);
    logic [31:0] next;
    next = crc ^ 32'(data);
    for (int i = 0; i < 8; i++) next = (next >> 1) ^ (next[0] ? 32'hEDB8_8320 : '0);
    return next;
  endfunction
endpackage
