// mrc_segmenter with its structs taken apart. Of the two here, back_to_back_i picks one.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_segmenter_bench
  import mrc_lane_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*, mrc_congestion_pkg::*;
  import mrc_path_pkg::*, mrc_bench_pkg::*;
(
  input  logic        clk_i, rst_i, write_i, back_to_back_i,
  input  int unsigned address_i, data_i, time_i, link_up_i,
  output logic        busy_o, idle_o,

  input  logic        loaded_valid_i, immediate_i, signalled_i,
  input  int unsigned loaded_qp_i, loaded_msn_i, entry_i, length_i, last_gather_i, outcome_i,
  output logic        loaded_room_o,

  // What other engines write of one QP.
  input  logic        acked_i, completed_i, cwnd_i, overload_i, paths_i, sparse_i, faulted_i,
  input  int unsigned qp_i, unacked_psn_i, rcvd_bytes_i, mpr_i, completed_msn_i, completed_rqmsn_i,
  input  int unsigned cwnd_bytes_i, overload_packets_i, closed_i, dead_i,
  output logic        wake_room_o,

  output logic        sent_valid_o, sent_partial_o,
  output int unsigned sent_qp_o, sent_psn_o, sent_msn_o, sent_bytes_o,

  input  logic        allocation_room_i,
  output logic        allocation_valid_o, first_of_qp_o, full_o, immediate_o, signalled_o,
  output int unsigned allocation_qp_o, allocation_psn_o, allocation_msn_o, allocation_slot_o,

  input  logic        job_ready_i,
  output logic        job_valid_o, releases_o, ar_o, is_first_copy_o, lap_o, epoch_o,
  output int unsigned qp_o, psn_o, msn_o, rqmsn_o, offset_o, size_o, mtu_log_o, entry_o,
  output int unsigned last_gather_o, outcome_o, planes_o, plane_o, ev_hint_o, slot_o
);
  settings_write_t qp_write, option_write;
  init_t init;
  logic epoch;

  mrc_bench_firmware u_firmware (
    .qp_write_o(qp_write), .option_write_o(option_write), .init_o(init), .epoch_o(epoch), .*
  );

  fetch_t loaded;
  summary_t summary;
  acked_write_t acked;
  completed_write_t completed;
  cwnd_write_t cwnd;
  overload_write_t overload;
  path_summary_write_t paths;

  always_comb begin
    {loaded, summary, acked, completed, cwnd, overload, paths} = '0;

    loaded.qp = loaded_qp_i;
    loaded.msn = loaded_msn_i;
    loaded.entry = entry_i;
    summary.length = length_i;
    summary.immediate = immediate_i;
    summary.signalled = signalled_i;
    summary.last_gather = last_gather_i;
    summary.outcome = tx_outcome_e'(outcome_i);

    acked.valid = acked_i;
    acked.qp = qp_i;
    acked.state.unacked_psn = unacked_psn_i;
    acked.state.rcvd_bytes = rcvd_bytes_i;
    acked.state.mpr = mpr_i;
    acked.state.sparse = sparse_i;
    acked.state.fault.faulted = faulted_i;

    completed.valid = completed_i;
    completed.qp = qp_i;
    completed.state.msn = completed_msn_i;
    completed.state.rqmsn = completed_rqmsn_i;

    cwnd.valid = cwnd_i;
    cwnd.qp = qp_i;
    cwnd.bytes = cwnd_bytes_i;

    overload.valid = overload_i;
    overload.qp = qp_i;
    overload.packets = overload_packets_i;

    paths.valid = paths_i;
    paths.joins = init.send;
    paths.qp = init.index;
    paths.entry = init.send ? ~init.index : ~qp_i;  // Any entry but its own.
    paths.summary.closed = closed_i;
    paths.summary.dead = dead_i;
  end

  sent_write_t sents[2], sent;
  allocation_t allocations[2], allocation;
  job_t jobs[2], job;
  logic [1:0] loaded_room, acked_room, completed_room, cwnd_room, job_valid, idle;

  for (genvar i = 0; i < 2; i++) begin : gen_segmenter
    mrc_segmenter #(
      .Qps(Qps), .CacheEntries(128 * Qps), .BackToBack(i == 1), .StaggerEnds(i == 1)
    ) u_segmenter (
      .clk_i, .rst_i, .qp_write_i(qp_write), .init_i(init), .epoch_i(epoch), .time_i, .link_up_i,
      .loaded_i(loaded), .summary_i(summary),
      .loaded_valid_i(loaded_valid_i && back_to_back_i == i), .loaded_room_o(loaded_room[i]),
      .acked_i(acked), .acked_wake_i(acked_i && back_to_back_i == i), .acked_room_o(acked_room[i]),
      .completed_i(completed), .completed_wake_i(completed_i && back_to_back_i == i),
      .completed_room_o(completed_room[i]),
      .cwnd_i(cwnd), .cwnd_wake_i(cwnd_i && back_to_back_i == i), .cwnd_room_o(cwnd_room[i]),
      .overload_i(overload), .paths_i(paths),
      .sent_o(sents[i]), .allocation_o(allocations[i]), .allocation_room_i,
      .job_o(jobs[i]), .job_valid_o(job_valid[i]), .job_ready_i, .idle_o(idle[i])
    );
  end

  always_comb begin
    sent = sents[back_to_back_i];
    allocation = allocations[back_to_back_i];
    job = jobs[back_to_back_i];
    job_valid_o = job_valid[back_to_back_i];
    idle_o = idle[back_to_back_i];
    loaded_room_o = loaded_room[back_to_back_i];
    wake_room_o = &{acked_room, completed_room, cwnd_room};

    sent_valid_o = sent.valid;
    sent_qp_o = sent.qp;
    sent_psn_o = sent.state.next_psn;
    sent_msn_o = sent.state.next_msn;
    sent_partial_o = sent.state.partial;
    sent_bytes_o = sent.state.bytes;

    allocation_valid_o = allocation.valid;
    allocation_qp_o = allocation.qp;
    allocation_psn_o = allocation.psn;
    allocation_msn_o = allocation.identity.msn;
    allocation_slot_o = span_slot(allocation.span, allocation.psn);
    first_of_qp_o = allocation.first_of_qp;
    full_o = allocation.full;
    immediate_o = allocation.immediate;
    signalled_o = allocation.signalled;

    qp_o = job.qp;
    psn_o = job.psn;
    msn_o = job.identity.msn;
    rqmsn_o = job.identity.rqmsn;
    offset_o = job.identity.offset;
    size_o = job.identity.size;
    releases_o = job.releases;
    ar_o = job.ar;
    is_first_copy_o = !job.rtx && job.cookie.tries == '0;
    mtu_log_o = job.mtu_log;
    entry_o = job.entry;
    last_gather_o = job.last_gather;
    outcome_o = job.outcome;
    planes_o = job.planes;
    plane_o = job.plane;
    ev_hint_o = job.ev_hint;
    slot_o = job.cookie.slot;
    lap_o = job.cookie.lap;
    epoch_o = job.cookie.epoch;
  end
endmodule
