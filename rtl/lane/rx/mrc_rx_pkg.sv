// What the stages of a lane's receive side tell each other.
package mrc_rx_pkg;
  import mrc_wire_pkg::*;

  localparam int unsigned MaxPayload = 4096;

  // Counts 32-bit words from the start of the inner IP header. A false length can make it negative.
  typedef logic signed [15:0] word_index_t;

  // What the headers before the inner IP header said.
  typedef struct packed {
    logic        bad_fcs;
    logic        foreign;
    logic        malformed;
    logic        trimmed;
    logic        last_hop;
    logic        congested;
    logic        ipv4;  // The inner, or only, header.
    logic        encapsulated;
    logic        whole_words;  // These two are of the outer packet, if there is one.
    word_index_t last_word;
  } envelope_t;

  // The part of a descriptor that is copied from the frame.
  typedef struct packed {
    ip_t         source;
    logic [15:0] flow_label;
    logic [15:0] source_port;
    logic [15:0] udp_length;
    bth_t        bth;
    body_t       body;
  } header_t;

  // What the parser saw of the inner packet.
  typedef struct packed {
    logic        foreign;
    logic        malformed;
    logic        wrong_port;
    logic        congested;
    logic        whole_words;  // The IP length is a multiple of four.
    logic        has_bth;      // These four say how far the frame reached.
    logic        has_two_words;  // Of the body.
    logic        has_four_words;
    logic        has_icrc;
    word_index_t icrc_word;
    logic [18:0] high_sum;     // Of the halves of the IPv4 header's words.
    logic [18:0] low_sum;
  } parse_result_t;

  typedef enum logic [2:0] {
    RxGood,
    RxBadFcs,
    RxNotOurs,
    RxMalformed,
    RxBadIcrc
  } outcome_e;

  // The judgement on a frame. The rest is void unless the outcome is RxGood.
  typedef struct packed {
    outcome_e    outcome;
    logic        congested;
    logic        trimmed;
    logic        last_hop;
    logic        lost_tseth;
    logic        request;      // Wants a place: it is whole, or a probe.
    logic        has_payload;  // Wants room for 1 to MaxPayload bytes too.
    logic [15:0] payload_length;
    logic [4:0]  payload_word;  // Where the payload starts.
  } summary_t;

  // Where the UDP header starts.
  function automatic word_index_t udp_word(logic ipv4);
    return ipv4 ? 16'sd5 : 16'sd10;
  endfunction

  function automatic logic [31:0] network_order(logic [31:0] word);
    return {word[7:0], word[15:8], word[23:16], word[31:24]};
  endfunction
endpackage
