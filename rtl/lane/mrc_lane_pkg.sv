// What passes between the transport and a lane: descriptors only, never payload.
package mrc_lane_pkg;
  import mrc_wire_pkg::*;

  // Widths are those of the largest profile; synthesis trims what a smaller one leaves unused.
  typedef logic [9:0] qp_t;
  typedef logic [2:0] plane_t;
  typedef logic [47:0] dma_addr_t;
  typedef logic [12:0] payload_len_t;  // 0 to 4096.
  // Whether it is on its spare uplink, then its number in its plane.
  typedef logic [8:0] ev_index_t;
  typedef logic [10:0] uplink_t;

  typedef struct packed {
    ip_t         address;
    logic [31:0] ipv4_address;
    ip_t         outer_source;
    // An outer destination is ours if its top half matches under the mask.
    logic [63:0] outer_prefix;
    logic [63:0] outer_prefix_mask;
    logic [15:0] udp_port;
    logic [7:0]  hop_limit;
    dscp_t       dscp_no_trim;
    dscp_t       dscp_trimmable;
    dscp_t       dscp_resend;
    dscp_t       dscp_trimmed;
    dscp_t       dscp_trimmed_last_hop;
    dscp_t       dscp_control;
  } network_config_t;

  typedef struct packed {
    mac_t mac;
    mac_t next_hop;
  } port_config_t;

  // ---- Transmit ----

  // A write packet without its addresses, which the lane asks for when the packet is about to
  // leave.
  typedef struct packed {
    qp_t          qp;
    logic [7:0]   opcode;
    logic         se;
    logic         ar;
    logic         rtx;
    logic         ts;
    psn_t         psn;
    msn_t         rqmsn;
    msn_t         msn;
    logic [63:0]  va;
    logic [31:0]  rkey;
    logic [31:0]  dmalen;
    logic [31:0]  immediate;
    payload_len_t length;
    logic [7:0]   ev_hint;  // For the route request.
  } tx_packet_t;

  typedef enum logic [2:0] {
    TxSent,         // Also a packet that a dead link swallowed.
    TxCancelled,
    TxBadRequest,
    TxBadLength,
    TxBadKey,
    TxBusError
  } tx_outcome_e;

  // One piece of a packet's payload. Every packet has one to four, and any of them may be empty.
  // An outcome other than TxSent reads nothing and withholds the whole packet; otherwise the
  // lengths add up to the packet's.
  typedef struct packed {
    logic         is_inline;  // Its bytes open the next inline row, and addr means nothing.
    dma_addr_t    addr;
    payload_len_t length;
    logic         last;
    tx_outcome_e  outcome;
  } tx_fragment_t;

  // Data that came with its request, first byte in bits 7:0. Each inline fragment uses up one row,
  // even if it is empty or has failed. A packet has at most three. A narrower lane is given a row in
  // slices of its own width, each in the low bits, since a small FPGA cannot route the whole bus.
  localparam int unsigned InlineRowBytes = 32;
  typedef logic [8*InlineRowBytes-1:0] inline_row_t;

  // One for every tx_packet_t, in order: when it starts on the wire, or is withheld and its reads
  // have ended. The outcome is that of the first fragment to fail.
  typedef struct packed {
    tx_outcome_e outcome;
    msn_t        msn;
    ev_index_t   ev;
    logic [7:0]  entropy_check;
  } tx_report_t;

  // Any packet but a write. The lane fills in spdcid and dpdcid from the route.
  typedef struct packed {
    qp_t         qp;
    logic [7:0]  opcode;
    logic        rtx;
    psn_t        psn;
    logic        add_time;  // Add the time of transmission to the body's tx_timestamp.
    logic [15:0] trimmed_udp_length;  // A trim NACK's UDP length (section 7.5.5.6).
    logic        exact;  // These two are for the route request.
    uplink_t     uplink;
    body_t       body;
  } tx_control_t;

  typedef logic [6:0] control_count_t;  // Control frames that wait in a lane: 0 to 64.

  // A write's hint is its PSN or, if strict, the EV that its last attempt took, which this one
  // avoids. A control frame's is the uplink that its cause came by or, if strict, the one that it
  // must take.
  typedef struct packed {
    qp_t     qp;
    logic    control;
    logic    strict;
    uplink_t hint;
  } route_request_t;

  typedef struct packed {
    logic        srv6;
    logic        srh;  // Only with srv6.
    logic        segments_left;
    logic        ipv4;  // The inner, or only, header.
    logic        trimmable;
    logic        own_dscp;  // `dscp` replaces that of the frame's class.
    logic        data_dscp;  // Or only that of the data classes.
    dscp_t       dscp;
    logic [7:0]  hop_limit;  // 0 is the network's.
    logic        swap_pdcids;
    ip_t         container;
    ip_t         segment;
    ip_t         peer;
    logic [15:0] flow_label;
    logic [15:0] source_port;
    logic [15:0] pkey;
    logic [23:0] peer_qpn;
    logic [15:0] local_qpn;
    ev_index_t   ev;  // These two come back in the report.
    logic [7:0]  entropy_check;
  } route_t;

  // ---- Receive ----

  // A frame that is addressed to us, has an MRC opcode, and is trimmed or has a good iCRC.
  typedef struct packed {
    ip_t         source;
    logic [15:0] flow_label;  // The inner header's low 16 bits; 0 under IPv4.
    logic [15:0] source_port;
    logic [15:0] udp_length;
    logic        congested;  // CE in either IP header.
    // Never an answer. Of its body only the first two words and a timestamp count.
    logic        trimmed;
    logic        last_hop;
    bth_t        bth;  // ts is cleared when trimming cut the TSETH.
    body_t       body;
    // Of an untrimmed write; all ones if it is shorter than its headers.
    logic [15:0] payload_length;
    logic        held;  // The lane keeps a place, and any payload, for it and awaits one verdict.
    timestamp_t  arrival;
  } rx_packet_t;

  typedef struct packed {
    logic      place;  // Write the payload at addr. Otherwise discard it.
    dma_addr_t addr;
  } rx_verdict_t;

  // One-cycle pulses for the counters.
  typedef struct packed {
    logic rx_overflow;  // A good frame, dropped because the transport was behind.
    logic rx_bad_icrc;
    logic rx_malformed;
    logic rx_not_ours;
    logic rx_bad_fcs;
    logic rx_frames;
  } rx_events_t;

  typedef struct packed {
    logic tx_link_down;  // A frame dropped because the link was down.
    logic tx_frames;
  } tx_events_t;
endpackage
