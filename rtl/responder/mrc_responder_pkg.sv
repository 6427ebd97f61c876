// The responder's state and the messages between its stages.
//
// A window's bitmaps are never cleared. A PSN has arrived when its bit equals its lap of the ring:
// the PSN that used the slot before has arrived too, and left the opposite value there.
package mrc_responder_pkg;
  import mrc_wire_pkg::*;
  import mrc_lane_pkg::*;
  import mrc_core_pkg::*;

  typedef logic [14:0] stash_index_t;

  function automatic stash_index_t stash_index(stash_index_t base, logic [3:0] size_log,
                                               logic [14:0] rqmsn);
    return base | (rqmsn & ~(15'h7FFF << size_log));
  endfunction

  function automatic bitmap_word_t arrivals(bitmap_word_t stored, logic lap);
    return lap ? stored : ~stored;
  endfunction

  // The low bits of the NAK's syndrome, which are also the kind of firmware's event.
  typedef enum logic [1:0] {
    NakNone           = 2'd0,
    NakInvalidRequest = 2'd1,
    NakAccessError    = 2'd2,
    NakOperationError = 2'd3
  } nak_e;

  // What a SACK or NACK tells the sender about the packet that caused it.
  typedef struct packed {
    logic        rtx;
    logic [31:0] entropy;
    timestamp_t  timestamp;
    logic        add_time;
  } echo_t;

  typedef enum logic [2:0] {
    CommitNothing,
    CommitData,
    CommitDuplicate,
    CommitProbe,
    CommitFault
  } commit_e;

  // Goes through a lane with its packet, and comes back once the payload is in memory.
  typedef struct packed {
    commit_e      kind;
    nak_e         nak;
    qp_t          qp;
    psn_t         psn;  // A probe's id.
    logic         ends_message;
    logic         immediate;
    logic         ar;
    logic         congested;
    payload_len_t payload;
    logic [1:0]   options;  // How many of TSETH and ImmDt it carried.
    echo_t        echo;
    logic         epoch;
  } commit_t;

  typedef struct packed {
    logic [31:0] value;
    logic [31:0] length;
    logic        solicited;
    psn_t        psn;  // Exposes a peer whose RQMSNs do not follow its PSNs.
  } immediate_t;
  typedef struct packed {
    logic         valid;
    stash_index_t index;
    immediate_t   entry;
    logic         earliest;  // The QP has delivered no immediate, and holds none before this RQMSN.
    qp_t          qp;
    msn_t         rqmsn;
  } stash_write_t;

  typedef struct packed {logic valid; word_index_t index; bitmap_word_t word;} bitmap_write_t;

  // A word of each of a window's bitmaps. A flagged packet has an immediate if it ends a message,
  // and otherwise `ar`.
  typedef struct packed {bitmap_word_t committed, ends_message, flagged;} arrivals_t;
  typedef struct packed {logic valid; word_index_t index; arrivals_t word;} arrivals_write_t;

  // The low bits of a PSN that lies within a window of those that it is compared with.
  typedef logic signed [13:0] near_t;

  function automatic logic near_before(near_t a, near_t b);
    return near_t'(a - b) < 0;
  endfunction

  // What a packet adds to the count that triggers a SACK (section 7.5.2).
  function automatic payload_len_t sack_volume(payload_len_t payload);
    localparam payload_len_t MinAckPacketSize = 13'd1024;
    return payload < MinAckPacketSize ? MinAckPacketSize : payload;
  endfunction

  function automatic payload_len_t nominal_size(payload_len_t payload, logic [1:0] options);
    localparam payload_len_t PadMask = 3;  // A payload is padded to whole words.
    return (payload + (nominal_overhead(options) | PadMask)) & ~PadMask;
  endfunction

  typedef logic [24:0] window_bytes_t;

  // The packets of a QP that have been recorded since its last step.
  typedef struct packed {
    packet_count_t packets;
    window_bytes_t volume, nominal;
    near_t         lowest, highest;  // Void without packets.
    logic          asks;  // One of them draws a SACK.
  } tally_t;

  // The one of them that a reply describes.
  typedef struct packed {psn_t psn; plane_t plane; logic congested; echo_t echo;} cause_t;

  // How far a QP has come: everything before `psn` is in memory and has been delivered.
  typedef struct packed {
    psn_t        psn;
    logic [23:0] finished_msn;
    msn_t        rqmsn;  // The next receive request.
    // A peer may number its immediates from anywhere. The first to be delivered shows where.
    logic        anchored;
    msn_t        peer_rqmsn;
    nak_e        failure;
  } progress_t;
  typedef struct packed {
    logic      valid;
    logic      fresh;  // Written by firmware, not by a packet.
    qp_t       qp;
    plane_t    plane;  // These two are of the packet that brought it about.
    logic [31:0] entropy;
    progress_t state;
  } progress_write_t;

  // A packet that the reorder buffer has recorded, and the window as it left it.
  typedef struct packed {
    commit_t     commit;
    plane_t      plane;
    span_t       span;
    psn_t        cack_psn;
    logic        moved;
    logic        passed_ar;  // The cumulative PSN has reached a packet that asked for an answer.
    logic [12:0] ooo_count;
    // Only behind a recorder, where an arrival of data stands for any number of packets.
    tally_t      tally;
    logic        midway;  // Through a run, so another arrival follows.
  } arrival_t;

  // A SACK for data that has fallen due.
  typedef struct packed {logic valid; qp_t qp; plane_t plane; logic marked, waited;} sack_request_t;

  // A NACK or, from a QP that has failed, its NAK once more.
  typedef struct packed {
    qp_t         qp;
    plane_t      plane;
    psn_t        psn;
    nak_e        nak;
    logic [23:0] finished_msn;
    logic [7:0]  reason;
    logic [15:0] udp_length;
    echo_t       echo;
  } nack_t;

  typedef struct packed {plane_t plane; tx_control_t control;} reply_t;

  // A reply goes back by the plane of its cause, unless its QP has no EV there.
  function automatic plane_t reply_plane(plane_mask_t planes, plane_t cause);
    return planes == '0 ? cause : plane_from(planes, cause);
  endfunction

  typedef struct packed {
    logic no_qp, data, duplicate, trimmed, beyond_window, no_buffer, refused, probe;
  } acceptor_events_t;

  typedef struct packed {logic sack, ack, nack, sack_dropped, nack_dropped;} reply_events_t;
endpackage
