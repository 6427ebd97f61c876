// What passes between the stages of a transmit lane. A word is 32 bits; a beat is the bus's width.
package mrc_tx_pkg;
  import mrc_wire_pkg::*;
  import mrc_lane_pkg::*;

  localparam int unsigned MaxPayloadBytes = 4096;
  localparam int unsigned ControlDepth = 32;

  typedef logic [10:0] count_t;  // The words, or the beats, of any frame.

  // A fragment, as its read data will arrive.
  typedef struct packed {
    logic         empty;
    logic [5:0]   first_byte;  // Both count from the start of the first beat.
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
    logic [3:0] last_words;  // The last beat holds this many words and two bytes.
    logic       icrc_begins;  // The beat before the last ends with half of the iCRC.
  } beat_place_t;

  localparam int unsigned Ipv4Words = 5, Ipv6Words = 10, SrhWords = 6;
  localparam int unsigned EthernetWords = 3;  // And two bytes.
  localparam int unsigned UdpBthWords = 5;
  localparam int unsigned WriteWords = 5;  // METH and RETH.

  function automatic descriptor_t write_descriptor(tx_packet_t packet, write_notes_t notes);
    descriptor_t d;
    logic [1:0] options;
    logic [3:0] overhead;  // In words: headers, a padded word and the iCRC.
    logic [159:0] reth_onwards;
    logic unused_fields;
    unused_fields = ^{packet.qp, packet.last_ev};

    options      = 2'(packet.ts) + 2'(has_immediate(packet.opcode));
    overhead     = 4'(UdpBthWords + WriteWords + 1) + 4'(options) + 4'(packet.length[1:0] != '0);
    reth_onwards = {packet.va, packet.rkey, packet.dmalen, packet.immediate};

    d.opcode     = packet.opcode;
    d.se         = packet.se;
    d.pad        = -packet.length[1:0];
    d.ar         = packet.ar;
    d.rtx        = packet.rtx;
    d.ts         = packet.ts;
    d.psn        = packet.psn;
    d.add_time   = 1'b0;
    d.body_words = 4'(WriteWords) + 4'(options);
    d.udp_words  = packet.length[12:2] + count_t'(overhead);
    d.udp_length = 16'({d.udp_words, 2'b00});
    d.body       = {packet.rqmsn, packet.msn, packet.va[63:32], reth_onwards, notes};
    if (!packet.ts) d.body[255:96] = reth_onwards;
    return d;
  endfunction

  function automatic descriptor_t control_descriptor(tx_control_t control);
    descriptor_t d;
    logic [7:0] nack_reason;
    logic unused_qp;
    unused_qp = ^control.qp;

    d          = '0;
    d.opcode   = control.opcode;
    d.rtx      = control.rtx;
    d.psn      = control.psn;
    d.add_time = control.add_time;
    d.body     = control.body;
    case (control.opcode)
      OpAck:                      d.body_words = 4'd1;
      OpProbe, OpEndpointRequest: d.body_words = 4'd4;
      OpNack:                     d.body_words = 4'd5;
      default:                    d.body_words = 4'd9;
    endcase
    d.udp_words  = count_t'(4'(d.body_words + 4'(UdpBthWords + 1)));
    d.udp_length = 16'({d.udp_words, 2'b00});

    nack_reason = control.body[271:264];
    if (control.opcode == OpNack && nack_reason inside {NackTrimmed, NackTrimmedLastHop}) begin
      d.udp_length = control.trimmed_udp_length;
    end
    return d;
  endfunction
endpackage
