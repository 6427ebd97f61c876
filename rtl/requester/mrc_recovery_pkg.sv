// What one step of mrc_recovery knows of a PSN, and what mrc_recovery_rules makes of it.
package mrc_recovery_pkg;
  // How old a packet's latest copy is.
  typedef struct packed {
    logic passed;           // A packet or probe that was sent well after it has arrived.
    logic probe_passed;
    logic narrowly_passed;  // One sent a little after it has, and a round trip is over.
    logic probe_due;        // For a tail probe.
    logic stall_probe_due;
    logic fast_loss_due;
    logic backoff_over;
    logic timed_out;
  } ages_t;

  typedef struct packed {
    // The step.
    logic on_nack;      // It serves a NACK or a NAK. Otherwise it is part of a scan.
    logic scan_begins;  // It is the first step of its scan.

    // The QP.
    logic running;
    logic outstanding;    // A SACK or a transport ACK is due.
    logic calm;           // Its recent SACKs show no queue.
    logic lossy;          // It has lately lost a packet while it was calm.
    logic probing;        // It may send probes.
    logic probe_quick;    // The last probe met no queue.
    logic cwnd_wide;      // NSCC's window holds eight full packets.
    logic overload_shut;  // The overload window is in force,
    logic overloaded;     // and losses are put down to it and not to a path.
    logic collapsed;      // Congestion has cut the window to under half of what is outstanding.

    // The NACK or NAK, if on_nack.
    logic nack_fatal;
    logic nack_is_nak;
    logic nack_trimmed;
    logic nack_last_hop;
    logic nack_overrun;
    logic nack_current;  // It is of the packet's latest copy.

    // The PSN's place.
    logic was_sent;
    logic next_to_send;
    logic oldest;      // It follows the cumulative PSN.
    logic behind;      // The cumulative PSN has passed it.
    logic done;        // A transport ACK has covered it.
    logic missing;     // No SACK has reported it, or wants_ack holds.
    logic wants_ack;   // Everything has been SACKed, and it is the last: only the ACK is missing.
    logic past_fault;  // Its request will complete with an error.
    logic message_sent;  // No packet of its message is still to be sent.
    logic overtaken;   // A higher PSN has arrived.
    logic fits_window;    // The congestion window and the MPR have room for it,
    logic fits_overload;  // and so has the overload window.
    logic is_small;       // Trimming it saves little of the link.

    // Its latest attempt.
    logic queued;     // Inside the NIC.
    logic lost;       // Swallowed by a dead link, or deferred.
    logic deferred;   // Declared lost, with its resend still to go.
    logic held_back;  // Queued or deferred, and no earlier copy has timed out.
    logic probed;
    logic path_suspected;
    logic first_try;
    logic retries_spent;
    logic retries_saturated;  // Too many to count.
  } evidence_t;

  // Why the packet counts as lost.
  typedef enum logic [1:0] {LossNone, LossNacked, LossTimedOut, LossInferred} loss_e;

  // What is done with it.
  typedef enum logic [2:0] {
    ActionNone,
    ActionResend,          // Count a retry, and send it now.
    ActionDefer,           // Count a retry, and leave it for a later scan to send.
    ActionResendDeferred,  // Send it. Its retry has been counted.
    ActionAwaitAck,        // Give its transport ACK one more scan.
    ActionProbe            // Ask after it with a probe, once.
  } action_e;

  // Why the QP fails.
  typedef enum logic [2:0] {
    FailureNone,
    FailureByPeer,   // A NAK, or a fatal NACK.
    FailureRetries,
    FailureSilence,
    FailureLocal     // A local fault waits for an ACK that nothing can be sent to draw.
  } failure_e;

  typedef struct packed {
    loss_e    loss;
    action_e  action;
    failure_e failure;
    logic     scan_goes_on;

    // For path health.
    logic     path_trimmed;
    logic     suspects_path;
    logic     sends_probe;
    logic     probes_degraded;  // The QP's degraded EVs are to be probed.

    // For congestion control and the overload window.
    logic     congestion;
    logic     overload_nack;
    logic     cuts_overload;

    // For the loss history.
    logic     calm_loss;

    // For the stall timer.
    logic     at_head;
    logic     trusts_probes;
    logic     ends_silence;
    logic     uses_probe_turn;
  } decision_t;
endpackage
