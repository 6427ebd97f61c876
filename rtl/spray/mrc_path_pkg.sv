// Path health. A QP's EVs form up to eight groups of up to 32, each within one plane; a group's
// whole state is one word of RAM, so that the next usable EV is found without a search. QPs
// with the same peer and EVs share these words, which are one entry of the health table.
package mrc_path_pkg;
  import mrc_lane_pkg::*;
  import mrc_regs_pkg::*;
  import mrc_core_pkg::*;

  typedef qp_t health_entry_t;
  typedef logic [2:0] group_t;
  typedef logic [4:0] member_t;  // An EV's place in its group.
  typedef logic [31:0] members_t;

  function automatic group_t group_of(plane_t plane, logic [2:0] low_k, logic [1:0] group_log);
    return plane | group_t'(low_k << (2'd3 - group_log));
  endfunction

  function automatic plane_t plane_of(group_t group, logic [1:0] group_log);
    return group & (3'd7 >> group_log);
  endfunction

  // The groups of a plane.
  function automatic plane_mask_t groups_of(plane_t plane, logic [1:0] group_log);
    plane_mask_t groups;
    for (int i = 0; i < 8; i++) groups[i] = plane_of(group_t'(i) ^ plane, group_log) == '0;
    return groups;
  endfunction

  // Keeps a group's bit only if it is set for every group of its plane.
  function automatic plane_mask_t throughout_plane(plane_mask_t groups, logic [1:0] group_log);
    plane_mask_t halves, quarters, eighths;
    for (int i = 0; i < 8; i++) halves[i] = groups[i] && (group_log < 2'd1 || groups[i^4]);
    for (int i = 0; i < 8; i++) quarters[i] = halves[i] && (group_log < 2'd2 || halves[i^2]);
    for (int i = 0; i < 8; i++) eighths[i] = quarters[i] && (group_log < 2'd3 || quarters[i^1]);
    return eighths;
  endfunction

  typedef enum logic [3:0] {
    PathPickData,
    PathPickReply,
    PathPickProbe,  // For a probe that only fetches the peer's state.
    PathMarked,
    PathTrimmed,
    PathRelax,      // Eases the throttle of the EV that was picked last.
    PathLoss,      // A packet is missing.
    PathAudit,      // Replies may be going missing, which only a probe can show.
    PathPeerFailed,    // The peer says so.
    PathEcho,       // A probe came back.
    PathProbeRound,       // Time has passed: probe what is not good.
    PathQuery,
    PathDeny,
    PathAllow,
    PathLate        // A packet is missing, but may only be in a queue.
  } path_job_e;

  // What the monitor asks of the health table.
  typedef struct packed {
    path_job_e kind;
    qp_t       qp;
    plane_t    plane;
    group_t    group;
    member_t   member;
    logic      spare;
  } path_job_t;

  // What the recovery engine has learnt in one step.
  typedef struct packed {
    qp_t         qp;
    plane_t      plane;
    ev_index_t   ev;
    logic        trimmed;
    logic        suspect;
    logic        among_queues;
    logic        wants_probe;
    plane_mask_t reprobe;  // Groups.
  } loss_report_t;

  // What a SACK says of a path, or that a write has come and will be answered.
  typedef struct packed {
    qp_t qp; plane_t plane; logic [31:0] entropy; logic [1:0] mark; logic probe, write, rtx;
  } path_feedback_t;

  typedef struct packed {
    // A bit for each plane.
    plane_mask_t closed;  // Every EV is denied.
    plane_mask_t dead;    // Or has lost packets.
    plane_mask_t healthy;   // No EV needs probing.
    // A bit for each group.
    plane_mask_t usable;  // Its plane has none better.
    plane_mask_t degraded;  // Some EV needs probing.
    plane_mask_t throttled;
  } path_summary_t;

  // Feeds the engines' copies of each entry's summary, and of each QP's entry.
  typedef struct packed {
    health_entry_t entry;
    logic          valid;
    path_summary_t summary;
    logic          joins;  // The QP uses the entry from now on. With `valid`, it is the first.
    qp_t           qp;
  } path_summary_write_t;

  // The planes to send on. When none is left, packets still go, so that retries run their course.
  function automatic plane_mask_t usable_planes(plane_mask_t planes, plane_mask_t link_up,
                                                plane_mask_t closed, plane_mask_t dead);
    plane_mask_t open = planes & ~closed;
    if ((open & link_up & ~dead) != '0) return open & link_up & ~dead;
    if ((open & link_up) != '0) return open & link_up;
    return open != '0 ? open : planes;
  endfunction

  typedef struct packed {qp_t qp; plane_t plane; uplink_t uplink;} probe_t;

  // One EV's record.
  typedef struct packed {
    ev_state_e  state;
    logic       spare;
    // Probes in a row that have had no answer. While good: bit 0 is SKIP, and bit 1 that it was
    // lately.
    logic [1:0] misses;
    // Rounds in 16 that it sits out. While assumed bad: credit towards revival.
    logic [3:0] throttle;
  } ev_record_t;

  // What a group keeps beside its EVs' records.
  typedef struct packed {
    member_t     last_data;
    qp_t         last_sender;  // Of data.
    logic [5:0]  data_picks;  // Counts round, for the slip of a rotation that QPs share.
    logic        mixed;  // Those picks were not all for one QP.
    logic        sent_data;  // Since the last audit.
    member_t     last_reply;
    logic [3:0]  round;
    member_t     last_probed;
    logic        probing;  // A round of probes is under way.
    logic [15:0] probed_at;
    logic [2:0]  probe_round;
    logic [6:0]  unanswered;  // Rounds since an answer. From 64 on, seven in eight are left out.
    logic [1:0]  distrust;  // Each step doubles the probes that a revival takes.
    logic        revived;
    logic [9:0]  clean_rounds;  // Since the last revival.
  } group_record_t;
endpackage
