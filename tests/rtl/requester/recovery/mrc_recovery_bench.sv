// mrc_recovery, with its stall timer and overload window, and the slot table that it works on.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_recovery_bench
  import mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*, mrc_congestion_pkg::*;
  import mrc_path_pkg::*, mrc_bench_pkg::*;
(
  input  logic        clk_i, rst_i, write_i,
  input  int unsigned address_i, data_i, time_i, link_up_i,
  output logic        busy_o, idle_o,

  // What other engines write of one QP, or of one of its PSNs.
  input  int unsigned qp_i, base_i, size_log_i, psn_i,
  input  logic        sent_i, allocation_i, partial_i,
  input  int unsigned next_psn_i, next_msn_i, sent_bytes_i, msn_i, rqmsn_i, offset_i, size_i,
  input  logic        acked_i, probe_quick_i, calm_i, faulted_i, halted_i,
  input  int unsigned unacked_psn_i, highest_psn_i, undone_psn_i, history_i, rcvd_bytes_i,
  input  int unsigned probed_at_i, answers_i, mpr_i, fault_msn_i, fault_status_i,
  input  logic        mark_i, cwnd_i, paths_i,
  input  int unsigned mark_word_i, cwnd_bytes_i, closed_i, dead_i, degraded_i,

  // A lane's report that a copy of that PSN has left.
  input  logic        left_i, lost_i,
  input  int unsigned resends_i, timeouts_i, plane_i, ev_i, entropy_check_i,

  input  logic        nack_valid_i, nak_i, trimmed_i, last_hop_i, overrun_i, rtx_i,
  input  int unsigned refusal_qp_i, refusal_psn_i, status_i, finished_msn_i, refusal_check_i,
  output logic        nack_ready_o,

  input  logic        scan_valid_i, room_i, slots_busy_i,
  input  int unsigned scan_qp_i,
  output logic        scan_ready_o, keep_o,
  output int unsigned keep_qp_o,

  output logic        resend_valid_o, wants_ack_o, is_resend_o, lap_o, epoch_o,
  output int unsigned resend_qp_o, psn_o, msn_o, rqmsn_o, offset_o, size_o, mtu_log_o,
  output int unsigned planes_o, plane_o, ev_hint_o, slot_o, resends_o, timeouts_o,

  output logic        fault_valid_o, named_o, halt_o, nak_o,
  output int unsigned fault_qp_o, fault_msn_o, status_o, undone_psn_o,

  output logic        loss_valid_o, is_trim_o,
  output int unsigned loss_qp_o, in_flight_o, loss_size_o,

  output logic        report_valid_o, trimmed_o, suspect_o, among_queues_o, wants_probe_o,
  output int unsigned report_qp_o, report_plane_o, ev_o, tend_o,

  output logic        overload_valid_o,
  output int unsigned overload_qp_o, overload_packets_o,

  output logic        by_nack_o, by_fast_loss_o, by_timeout_o, stale_o
);
  settings_write_t qp_write, option_write;
  init_t init;
  logic epoch;

  mrc_bench_firmware u_firmware (
    .qp_write_o(qp_write), .option_write_o(option_write), .init_o(init), .epoch_o(epoch), .*
  );

  span_t span;
  sent_write_t sent;
  allocation_t allocation;
  acked_write_t acked;
  mark_write_t mark;
  cwnd_write_t cwnd;
  path_summary_write_t paths;
  attempt_t left;
  nack_report_t refusal;

  always_comb begin
    {sent, allocation, acked, mark, cwnd, paths, left, refusal} = '0;
    span.base = base_i;
    span.size_log = size_log_i;

    sent.valid = sent_i;
    sent.qp = qp_i;
    sent.state.next_psn = next_psn_i;
    sent.state.next_msn = next_msn_i;
    sent.state.partial = partial_i;
    sent.state.bytes = sent_bytes_i;

    allocation.valid = sent_i && allocation_i;
    allocation.qp = qp_i;
    allocation.span = span;
    allocation.psn = psn_i;
    allocation.identity.msn = msn_i;
    allocation.identity.rqmsn = rqmsn_i;
    allocation.identity.offset = offset_i;
    allocation.identity.size = size_i;

    acked.valid = acked_i;
    acked.qp = qp_i;
    acked.state.unacked_psn = unacked_psn_i;
    acked.state.highest_psn = highest_psn_i;
    acked.state.undone_psn = undone_psn_i;
    acked.state.history = history_i;
    acked.state.rcvd_bytes = rcvd_bytes_i;
    acked.state.probed_at = probed_at_i;
    acked.state.probe_quick = probe_quick_i;
    acked.state.answers = answers_i;
    acked.state.calm_sacks = '1;
    acked.state.calm_sacks[0] = calm_i;
    acked.state.mpr = mpr_i;
    acked.state.fault.faulted = faulted_i;
    acked.state.fault.named = faulted_i;
    acked.state.fault.halted = halted_i;
    acked.state.fault.fault_msn = fault_msn_i;
    acked.state.fault.status = completion_status_e'(fault_status_i);

    mark.valid = mark_i;
    mark.index = mark_index(span, psn_i / 32);
    mark.word = mark_word_i;

    cwnd.valid = cwnd_i;
    cwnd.qp = qp_i;
    cwnd.bytes = cwnd_bytes_i;

    paths.valid = paths_i;
    paths.joins = init.send;
    paths.qp = init.index;
    paths.entry = init.send ? ~init.index : ~qp_i;  // Any entry but its own.
    paths.summary.closed = closed_i;
    paths.summary.dead = dead_i;
    paths.summary.degraded = degraded_i;

    left.lost = lost_i;
    left.lap = span_lap(span.size_log, psn_i);
    left.tries.resends = resends_i;
    left.tries.timeouts = timeouts_i;
    left.sent_at = time_i;
    left.plane = plane_i;
    left.ev = ev_i;
    left.entropy_check = entropy_check_i;

    refusal.qp = refusal_qp_i;
    refusal.psn = refusal_psn_i;
    refusal.status = completion_status_e'(status_i);
    refusal.nak = nak_i;
    refusal.finished_msn = finished_msn_i;
    refusal.trimmed = trimmed_i;
    refusal.last_hop = last_hop_i;
    refusal.overrun = overrun_i;
    refusal.rtx = rtx_i;
    refusal.entropy_check = refusal_check_i;
  end

  logic slot_read, retry_valid, retry_ready, report_ready;
  mrc_lane_pkg::qp_t slot_qp;
  slot_t slot, retry_slot;
  identity_t identity;
  attempt_t attempt, retry;
  job_t resend;
  fault_t fault;
  cc_event_t loss;
  loss_report_t report;
  overload_write_t overload;

  mrc_slot_table #(.Qps(Qps), .WindowSlots(WindowSlots)) u_slots (
    .clk_i, .allocation_i(allocation),
    .retry_slot_i(retry_slot), .retry_i(retry), .retry_valid_i(retry_valid && !slots_busy_i),
    .retry_ready_o(retry_ready),
    .report_slot_i(span_slot(span, psn_i)), .report_i(left), .report_valid_i(left_i),
    .report_ready_o(report_ready),
    .read_i(slot_read), .read_qp_i(slot_qp), .read_slot_i(slot),
    .identity_o(identity), .attempt_o(attempt)
  );

  mrc_recovery #(.Qps(Qps), .WindowSlots(WindowSlots)) u_recovery (
    .clk_i, .rst_i, .qp_write_i(qp_write), .option_write_i(option_write), .init_i(init),
    .epoch_i(epoch), .time_i, .link_up_i,
    .sent_i(sent), .acked_i(acked), .mark_i(mark), .cwnd_i(cwnd), .paths_i(paths),
    .overload_o(overload), .nack_i(refusal), .nack_valid_i, .nack_ready_o,
    .scan_qp_i, .scan_valid_i, .scan_ready_o, .keep_qp_o, .keep_o,
    .slot_read_o(slot_read), .slot_qp_o(slot_qp), .slot_o(slot),
    .identity_i(identity), .attempt_i(attempt),
    .retry_slot_o(retry_slot), .retry_o(retry), .retry_valid_o(retry_valid),
    .retry_ready_i(retry_ready && !slots_busy_i), .room_i,
    .resend_o(resend), .resend_wants_ack_o(wants_ack_o), .resend_valid_o,
    .fault_o(fault), .fault_valid_o, .loss_o(loss), .loss_valid_o,
    .loss_report_o(report), .loss_report_valid_o(report_valid_o),
    .by_nack_o, .by_fast_loss_o, .by_timeout_o, .stale_o, .idle_o
  );

  always_comb begin
    resend_qp_o = resend.qp;
    psn_o = resend.psn;
    msn_o = resend.identity.msn;
    rqmsn_o = resend.identity.rqmsn;
    offset_o = resend.identity.offset;
    size_o = resend.identity.size;
    is_resend_o = resend.rtx && resend.ar && !resend.releases;
    mtu_log_o = resend.mtu_log;
    planes_o = resend.planes;
    plane_o = resend.plane;
    ev_hint_o = resend.ev_hint;
    resends_o = resend.cookie.tries.resends;
    timeouts_o = resend.cookie.tries.timeouts;
    epoch_o = resend.cookie.epoch;
    slot_o = resend.cookie.slot;
    lap_o = resend.cookie.lap;

    fault_qp_o = fault.qp;
    named_o = fault.named;
    fault_msn_o = fault.msn;
    status_o = fault.status;
    halt_o = fault.halt;
    nak_o = fault.nak;
    undone_psn_o = fault.undone_psn;

    loss_qp_o = loss.qp;
    is_trim_o = loss.kind == CcTrim;
    in_flight_o = loss.in_flight;
    loss_size_o = loss.size;

    report_qp_o = report.qp;
    report_plane_o = report.plane;
    ev_o = report.ev;
    trimmed_o = report.trimmed;
    suspect_o = report.suspect;
    among_queues_o = report.among_queues;
    wants_probe_o = report.wants_probe;
    tend_o = report.reprobe;

    overload_valid_o = overload.valid;
    overload_qp_o = overload.qp;
    overload_packets_o = overload.packets;
  end
endmodule
