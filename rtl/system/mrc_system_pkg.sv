`include "mrc_axi.svh"

// What the firmware's processor and the parts round it say to each other, on a board or a card.
package mrc_system_pkg;
  // One word to or from a register. Its maker holds it until the answer comes.
  typedef struct packed {
    logic        write;
    logic [19:0] address;
    logic [31:0] data;
  } word_access_t;

  typedef struct packed {
    logic        done;  // For one cycle, with the rest.
    logic        failed;
    logic [31:0] data;
  } word_answer_t;

  // The single accesses that mrc_axil_master makes.
  `MRC_AXIL_TYPES(word, 32)

  // The first byte is bits 7:0. Only a frame's last word may be short.
  typedef struct packed {
    logic [31:0] data;
    logic [3:1]  keep;
    logic        last;
  } frame_word_t;

  // Of each of the CPU's two buffers, which fill one block RAM each.
  localparam int unsigned CpuBufferWords = 512;
  typedef logic [$clog2(CpuBufferWords)-1:0] cpu_index_t;
  typedef logic [$clog2(CpuBufferWords)+1:0] cpu_length_t;
endpackage
