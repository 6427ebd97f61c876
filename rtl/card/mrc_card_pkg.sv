`include "mrc_axi.svh"

// What the parts of a PCIe card say to each other.
package mrc_card_pkg;
  // Of the DMA bus and of each MAC's streams.
  localparam int unsigned BeatBytes = 64;

  typedef logic [8*BeatBytes-1:0] beat_data_t;
  typedef logic [BeatBytes-1:0] beat_keep_t;
  typedef logic [$clog2(BeatBytes)-1:0] beat_offset_t;

  typedef struct packed {
    logic         last;
    logic         bad;        // With last: the MAC found a fault.
    beat_offset_t last_byte;  // Only a frame's last beat may be short.
    beat_data_t   data;
  } frame_beat_t;

  function automatic beat_keep_t keep_of(beat_offset_t last_byte);
    return {BeatBytes{1'b1}} >> beat_offset_t'(~last_byte);
  endfunction

  function automatic beat_offset_t last_byte_of(beat_keep_t keep);
    beat_keep_t top;
    top = keep & ~(keep >> 1);
    last_byte_of = '0;
    for (int i = 0; i < BeatBytes; i++) last_byte_of |= top[i] ? beat_offset_t'(i) : '0;
  endfunction

  // The least that a MAC sends or passes on, without the FCS.
  localparam int unsigned ShortestFrameBytes = 60;

  typedef logic [31:0] frame_count_t;

  typedef struct packed {frame_count_t overflowed, cut;} receive_counts_t;
  typedef struct packed {frame_count_t sent, dropped;} send_counts_t;

  `MRC_AXI_TYPES(card, 48, BeatBytes)

  // Enough for eight lanes and the rings.
  typedef logic [3:0] axi_id_t;
endpackage
