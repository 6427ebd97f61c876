// What passes between the stages of a transmit lane. A word is 32 bits; a beat is the bus's width.
//
// The stages keep wide logic in guarded blocks and out of functions, whose arguments Verilator
// clears in every cycle, even an idle one.
package mrc_tx_pkg;
  import mrc_wire_pkg::*;
  import mrc_lane_pkg::*;

  localparam int unsigned MaxPayloadBytes = 4096;

  typedef logic [10:0] count_t;  // The words, or the beats, of any frame.

  // A fragment, as its read data will arrive.
  typedef struct packed {
    logic         is_inline;
    logic         empty;
    logic [6:0]   first_byte;  // Both count from the start of the first beat.
    payload_len_t last_byte;
    logic         last;
    tx_outcome_e  outcome;
  } piece_t;

  // What a packet's reads left in the buffer, which may be something even if they failed.
  typedef struct packed {
    tx_outcome_e outcome;
    count_t      beats;
  } payload_t;

  // The next frame to send, or packet to withhold.
  typedef struct packed {
    logic     control;
    payload_t payload;
  } job_t;

  // The part of a write's body_t that never reaches the wire carries what its report needs.
  typedef struct packed {
    qp_t         qp;
    logic [53:0] cookie;
  } write_notes_t;

  // A write or a control frame while it waits: 358 bits, so ten 36-bit block RAMs.
  typedef struct packed {
    logic [7:0]  opcode;
    logic        se;
    logic [1:0]  pad;
    logic        ar;
    logic        rtx;
    logic        ts;
    psn_t        psn;
    logic        add_time;
    logic [15:0] udp_length;  // The field, which in a trim NACK is not the size.
    count_t      udp_words;   // The size, from the UDP header through the iCRC.
    logic [3:0]  body_words;
    body_t       body;        // As on the wire: no gap stands for an absent TSETH.
  } descriptor_t;

  // A job with all that can be settled before its route is known.
  typedef struct packed {
    job_t        job;
    descriptor_t descriptor;
    dscp_t       dscp_with_trimming;
    dscp_t       dscp_without_trimming;
    logic        ecn_capable;
    logic        reply;  // A SACK or a NACK.
    logic        probe;
    logic        endpoint;
    logic        time_in_word3;
    logic        time_in_word4;
    logic        time_in_word7;
    logic [17:0] ipv4_sum;  // Of the IPv4 header's fields that only the configuration decides.
  } draft_t;

  // Everything that varies in the headers of the frame being built.
  typedef struct packed {
    logic        srv6;
    logic        srh;
    logic        segments_left;
    logic        ipv4;
    ip_t         container;
    ip_t         segment;
    logic [7:0]  traffic_class;
    logic [7:0]  hop_limit;
    logic [15:0] flow_label;
    logic [15:0] outer_length;
    logic [15:0] inner_length;  // IPv4's total length or IPv6's payload length.
    ip_t         peer;
    logic [15:0] source_port;
    logic [15:0] udp_length;
    bth_t        bth;
    body_t       body;
  } header_t;

  // The size of each part of a frame.
  typedef struct packed {
    logic       withheld;  // No frame: only payload_beats to discard.
    logic [4:0] envelope_words;  // What precedes the inner IP header, less two bytes.
    logic [4:0] header_words;  // From the inner IP header through the body.
    logic [1:0] option_words;  // A write's TSETH and ImmDt.
    count_t     payload_beats;
    count_t     last_covered_word;  // By the iCRC, counting from the inner IP header.
    count_t     frame_words;  // The whole frame, less two bytes.
    logic       ipv4;
  } plan_t;

  // The place of one beat in its frame.
  typedef struct packed {
    logic       last;
    logic [4:0] last_words;  // The last beat holds this many words and two bytes.
    logic       icrc_begins;  // The beat before the last ends with half of the iCRC.
  } beat_place_t;

  localparam int unsigned Ipv4Words = 5, Ipv6Words = 10, SrhWords = 6;
  localparam int unsigned EthernetWords = 3;  // And two bytes.
  localparam int unsigned UdpBthWords = 5;
  localparam int unsigned WriteWords = 5;  // METH and RETH.

  localparam logic [7:0] ProtocolIpv4 = 8'd4, ProtocolUdp = 8'd17;
  localparam logic [7:0] ProtocolIpv6 = 8'd41, ProtocolSrh = 8'd43;
  localparam logic [7:0] Ipv4VersionIhl = 8'h45;
  localparam logic [15:0] Ipv4DoNotFragment = 16'h4000;

  // Headers are laid out in an image, first byte uppermost, from which beats are then cut. It holds
  // the longest headers, and at least two beats.
  function automatic int unsigned image_words(int unsigned beat_words);
    return beat_words < 16 ? 32 : 2 * beat_words;
  endfunction

  function automatic logic [31:0] swap_bytes(logic [31:0] word);
    return {word[7:0], word[15:8], word[23:16], word[31:24]};
  endfunction
endpackage
