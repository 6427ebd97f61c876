// The requester's state and the messages between its engines.
// A send request's index in its ring is its MSN, so one number follows it from doorbell to
// completion.
package mrc_requester_pkg;
  import mrc_wire_pkg::*;
  import mrc_lane_pkg::*;
  import mrc_regs_pkg::*;
  import mrc_core_pkg::*;

  typedef logic [11:0] cache_entry_t;
  typedef logic [22:0] offset_t;  // Into a message, in units of 256 bytes.
  typedef logic [27:0] send_time_t;  // Spans twice the longest timeout, which is 2^27 ticks.

  // A request's first quarter is its header. The others hold its gather list or its inline data.
  localparam int unsigned RequestBytes = 128, RequestQuarters = 4;
  localparam int unsigned QuarterBytes = RequestBytes / RequestQuarters;

  // A request that is fetched again for a resend has an entry of its own.
  typedef struct packed {cache_entry_t entry; logic resend; logic [1:0] quarter;} cache_place_t;

  function automatic int unsigned cache_row_bytes(int unsigned ring_bytes);
    return ring_bytes > QuarterBytes ? ring_bytes : QuarterBytes;
  endfunction

  function automatic cache_entry_t cache_entry(cache_entry_t base, logic [2:0] size_log,
                                               logic [6:0] msn);
    return base | cache_entry_t'(7'(msn & ~(7'h7F << size_log)));
  endfunction

  function automatic logic [14:0] ring_slot(logic [3:0] ring_log, logic [14:0] msn);
    return msn & ~(15'h7FFF << ring_log);
  endfunction

  // What the segmenter needs to know of a request.
  typedef struct packed {
    logic [31:0] length;
    logic        immediate;
    logic        signalled;
    logic        is_inline;
    logic [1:0]  last_gather;  // The last gather entry, or the last quarter of inline data.
    tx_outcome_e outcome;
  } summary_t;

  typedef logic [1:0] fetch_count_t;

  // One read of a send ring.
  typedef struct packed {
    qp_t          qp;
    msn_t         msn;
    cache_entry_t entry;
    fetch_count_t more;  // Requests that follow this one in the same burst.
    logic         resend;
    logic         epoch;
  } fetch_t;

  typedef struct packed {logic valid; qp_t qp; msn_t msn;} index_write_t;

  // ---- Per-QP state, by its writer ----

  typedef struct packed {
    psn_t next_psn;
    msn_t next_msn;  // The first message that is not wholly sent.
    logic partial;   // It has begun.
    // Nominal, of first sends, in units of 256 and rounded up as the peer's count is.
    logic [23:0] bytes;
  } sent_t;
  typedef struct packed {logic valid; qp_t qp; sent_t state;} sent_write_t;

  typedef struct packed {
    logic               faulted;  // A request will complete with an error.
    logic               halted;   // And earlier ones no longer wait for their ACK.
    logic               named;    // It is fault_msn. Otherwise it is the oldest that has no ACK.
    msn_t               fault_msn;
    completion_status_e status;
  } fault_state_t;

  typedef struct packed {
    psn_t         unacked_psn;  // cack_psn + 1.
    psn_t         highest_psn;  // The highest known to have arrived.
    // How many PSNs before unacked_psn are this connection's. Saturates.
    logic [12:0]  history;
    psn_t         undone_psn;    // The first that no transport ACK has covered.
    logic [23:0]  rcvd_bytes;    // As sent_t counts them.
    logic [23:0]  peer_surplus;  // By which the peer's own count exceeds that.
    // An ACK of everything has set rcvd_bytes, and its SACK may follow.
    logic         settled;
    send_time_t   probed_at;     // When the latest probe to be answered was sent.
    logic         probe_quick;   // It met no queue, and no write has been SACKed since.
    logic [7:0]   answers;       // Counts the ACKs, and the SACKs of writes.
    logic [3:0]   calm_sacks;    // In a row, that showed no queue.
    // Counts SACKs down from the last that came far behind the one before.
    logic [5:0]   sparse;
    logic [5:0]   mpr;           // The peer's dynamic MPR, or 0.
    logic         ack_ahead;     // A transport ACK, not a SACK, last moved unacked_psn.
    fault_state_t fault;
  } acked_t;
  typedef struct packed {logic valid; qp_t qp; acked_t state;} acked_write_t;

  typedef struct packed {msn_t msn; msn_t rqmsn;} completed_t;  // The first of each not completed.
  typedef struct packed {logic valid; qp_t qp; completed_t state;} completed_write_t;

  typedef struct packed {logic valid; qp_t qp; packet_count_t packets;} overload_write_t;

  // How long the cumulative PSN has stood still.
  typedef struct packed {
    send_time_t ticks;      // Void unless stalled.
    logic       stalled;    // For half the fast-loss time, which is over a round trip.
    logic       stuck;      // For four times the fast-loss time.
    logic       may_probe;  // The last probe is a quarter of the stall ago, or 1/32 of the limit.
    logic       silent;     // For longer than the QP's limit.
    logic       echoed;     // A probe has just been answered.
    logic       echo_recent;  // One was, too lately for its time to have wrapped.
    logic       has_probed;
    plane_t     probe_plane;
  } stall_t;

  // ---- Per-PSN state ----

  typedef struct packed {
    msn_t       msn;
    msn_t       rqmsn;
    offset_t    offset;
    logic [4:0] size;  // Nominal, in units of 256 bytes, to the nearest and at least 1.
  } identity_t;

  typedef struct packed {
    logic [4:0] resends;   // Counts against the retry limit.
    logic [4:0] timeouts;  // In a row; sets the back-off.
  } tries_t;

  // Goes through a lane with its packet, and comes back in the report.
  typedef struct packed {slot_t slot; logic lap; tries_t tries; logic epoch;} tx_cookie_t;

  typedef struct packed {tx_report_t report; qp_t qp; logic rtx; tx_cookie_t cookie;} lane_report_t;

  typedef struct packed {
    logic       queued;   // Still inside the NIC, so no timer runs.
    // A dead link swallowed it or, if it counts a resend, that awaits the window.
    logic       lost;
    logic       suspect;   // Its EV has been reported as suspect.
    logic       probed;   // A probe has asked after it, or a scan has found its transport ACK late.
    logic       lap;      // A late report can outlive its PSN, and land on the slot's next user.
    tries_t     tries;
    send_time_t sent_at;
    plane_t     plane;
    ev_index_t  ev;
    logic [7:0] entropy_check;
  } attempt_t;

  // A new PSN, as the segmenter announces it.
  typedef struct packed {
    logic      valid;
    qp_t       qp;
    span_t     span;
    psn_t      psn;
    identity_t identity;
    logic      first_of_qp;
    logic      full;
    logic      immediate;
    logic      signalled;
  } allocation_t;

  // ---- Messages ----

  // One packet to build.
  typedef struct packed {
    qp_t          qp;
    psn_t         psn;
    identity_t    identity;
    logic         releases;  // The last use of its cache entry.
    logic         ar;
    logic         rtx;
    logic [2:0]   mtu_log;
    cache_entry_t entry;
    logic         is_inline;
    logic [1:0]   last_gather;
    tx_outcome_e  outcome;
    plane_mask_t  planes;
    plane_t       plane;  // A new packet's turn in the rotation; the plane that a resend last took.
    logic [7:0]   ev_hint;
    tx_cookie_t   cookie;
  } job_t;

  // A SACK, or a transport ACK.
  typedef struct packed {
    qp_t         qp;
    logic        sack;
    psn_t        cack_psn;
    logic        has_trigger;
    logic [15:0] trigger_offset;
    logic [15:0] bitmap_offset;
    logic [63:0] bitmap;
    logic [23:0] rcvd_bytes;
    timestamp_t  timestamp;
    logic        marked;
    logic [7:0]  mpr;
    logic [6:0]  penalty;
    logic        restore;
  } acknowledgement_t;

  // A NACK or a NAK. Any status but success ends the QP.
  typedef struct packed {
    qp_t                qp;
    psn_t               psn;
    completion_status_e status;
    logic               nak;
    msn_t               finished_msn;  // Of a NAK.
    logic               trimmed;
    logic               last_hop;
    logic               overrun;  // The peer had no room for it.
    logic               rtx;
    logic [7:0]         entropy_check;
  } nack_report_t;

  typedef struct packed {
    qp_t                qp;
    logic               named;
    msn_t               msn;
    completion_status_e status;
    logic               halt;
    logic               nak;
    psn_t               undone_psn;  // A NAK acknowledges everything before this.
  } fault_t;

  function automatic completion_status_e local_status(tx_outcome_e outcome);
    unique case (outcome)
      TxBadLength: return CompletionStatusLocalLengthError;
      TxBadKey:    return CompletionStatusLocalProtectionError;
      TxBusError:  return CompletionStatusLocalAccessError;
      default:     return CompletionStatusLocalOperationError;
    endcase
  endfunction

  // The arrivals that one SACK reports above its cumulative PSN.
  typedef struct packed {
    span_t       span;
    logic        has_bitmap;
    logic [12:0] bitmap_psn;
    logic [63:0] bitmap;
    logic        has_trigger;
    logic [12:0] trigger_psn;
  } marks_t;

  // The bitmap of SACKed packets spans two windows, so that a word is dead before it is reused.
  typedef logic [12:0] mark_index_t;
  function automatic mark_index_t mark_index(span_t span, logic [7:0] psn_word);
    return {span.base, 3'b0} | mark_index_t'(8'(psn_word & ~(8'hF8 << span.size_log)));
  endfunction

  typedef struct packed {logic valid; mark_index_t index; bitmap_word_t word;} mark_write_t;

  typedef struct packed {
    logic tx_data, tx_resent, tx_withheld, resend_nack, resend_fast, resend_timeout;
    logic feedback_invalid, nack_stale, nack_overflow;
  } requester_events_t;
endpackage
