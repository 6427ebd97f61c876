// The sending half of every QP, from doorbell to completion.
//
//   fetcher -> cache -> segmenter -> plane picker -> packet builder -> lanes
//      ^                   ^              ^                              | reports
//      |              ack tracker    resend queue <- recovery <- slot table
//      |                   v              |
//      |               completer          |
//      +----------------------------------+
module mrc_requester
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
  import mrc_congestion_pkg::*, mrc_path_pkg::*;
#(
  parameter int unsigned Qps          = 1024,
  parameter int unsigned Keys         = 2048,
  parameter int unsigned WindowSlots  = 131072,
  parameter int unsigned CacheEntries = 4096,
  parameter int unsigned LaneBytes    = 64,
  parameter int unsigned RingBytes    = 64,
  parameter int unsigned DmaAddrWidth = 48,
  parameter bit          Nscc         = 1'b1,
  parameter int unsigned Fetches      = 128,  // Reads of the send rings in flight.
  parameter int unsigned Resends      = 32,   // How many of those may be for resends.
  parameter bit          BackToBack   = 1'b1,
  parameter bit          StaggerEnds  = 1'b1,
  parameter int unsigned SlotLatency  = 4,
  parameter bit          FindsOverdue = 1'b1,
  parameter bit          EagerTails   = 1'b1,
  parameter bit          MergeSacks   = 1'b1,
  parameter bit          CompleterStage = 1'b0,
  parameter type         read_request_t  = logic,
  parameter type         read_response_t = logic
) (
  input  logic                    clk_i,
  input  logic                    rst_i,
  input  settings_write_t         qp_write_i,
  input  settings_write_t         option_write_i,
  input  settings_write_t         key_write_i,
  input  settings_write_t         profile_write_i,
  input  init_t                   init_i,
  input  logic                    epoch_i,
  input  logic [31:0]             time_i,
  input  logic [15:0]             scan_ticks_i,

  input  doorbell_t               doorbell_i,
  output logic                    doorbell_room_o,

  output read_request_t           ring_request_o,
  input  read_response_t          ring_response_i,

  input  plane_mask_t             link_up_i,
  input  plane_mask_t             almost_empty_i,
  input  plane_mask_t             room_i,
  output tx_packet_t              packet_o,
  output tx_cookie_t              packet_cookie_o,
  output plane_t                  packet_plane_o,
  output logic                    packet_valid_o,
  output tx_fragment_t            fragment_o,
  output plane_t                  fragment_plane_o,
  output logic                    fragment_valid_o,
  output inline_row_t             inline_row_o,
  output plane_t                  inline_plane_o,
  output logic                    inline_valid_o,

  input  lane_report_t            report_i,
  input  plane_t                  report_plane_i,
  input  logic                    report_valid_i,
  output logic                    report_ready_o,

  input  acknowledgement_t        ack_i,
  input  logic                    ack_valid_i,
  output logic                    ack_room_o,
  input  nack_report_t                nack_i,
  input  logic                    nack_valid_i,

  input  path_summary_write_t     paths_i,
  output loss_report_t            loss_report_o,
  output logic                    loss_report_valid_o,
  input  logic                    loss_report_room_i,

  output outcome_t                outcome_o,
  output logic                    outcome_valid_o,
  input  logic                    outcome_room_i,

  output requester_events_t       events_o,
  output logic                    sending_o,
  output logic                    drained_o,
  output logic [31:0]             deadline_o,
  output logic                    deadline_valid_o,
  output logic                    idle_o
);
  if (CacheEntries < 2 * Resends) begin : gen_bad_cache
    $error("CacheEntries must be at least 2 x Resends");
  end

  typedef struct packed {
    logic fetcher, cache, segmenter, builder, ack_tracker, marker;
    logic completer, scan_timer, recovery, resends, congestion;
  } idle_t;

  idle_t idle;

  // ---- From doorbell to lane ----

  fetch_t refetch, fetch, loaded;
  summary_t summary;
  index_write_t released;
  cache_place_t cache_place;
  logic [8*cache_row_bytes(RingBytes)-1:0] cache_row;
  logic refetch_valid, refetch_ready, fetch_valid, fetch_ready, fetch_begun, loaded_valid;
  logic loaded_room, released_room, cache_read, fetcher_room, completer_room;

  assign doorbell_room_o = fetcher_room && completer_room;

  mrc_request_fetcher #(
    .Qps(Qps), .DmaAddrWidth(DmaAddrWidth), .RingBytes(RingBytes), .InFlight(Fetches),
    .Batches(RingBytes >= QuarterBytes)
  ) u_fetcher (
    .clk_i, .rst_i, .qp_write_i, .init_i, .epoch_i,
    .doorbell_i, .doorbell_room_o(fetcher_room),
    .released_i(released), .released_room_o(released_room),
    .refetch_i(refetch), .refetch_valid_i(refetch_valid), .refetch_ready_o(refetch_ready),
    .araddr_o(ring_request_o.ar.addr), .arlen_o(ring_request_o.ar.len),
    .arvalid_o(ring_request_o.ar_valid), .arready_i(ring_response_i.ar_ready),
    .fetch_o(fetch), .fetch_valid_o(fetch_valid), .fetch_ready_i(fetch_ready),
    .begun_o(fetch_begun), .idle_o(idle.fetcher)
  );

  mrc_request_cache #(
    .CacheEntries(CacheEntries), .ResendEntries(2 * Resends), .RingBytes(RingBytes)
  ) u_cache (
    .clk_i, .rst_i, .room_i(loaded_room && !init_i.hold),
    .fetch_i(fetch), .fetch_valid_i(fetch_valid), .fetch_ready_o(fetch_ready),
    .rdata_i(ring_response_i.r.data), .rresp_i(ring_response_i.r.resp),
    .rlast_i(ring_response_i.r.last), .rvalid_i(ring_response_i.r_valid),
    .rready_o(ring_request_o.r_ready),
    .loaded_o(loaded), .summary_o(summary), .loaded_valid_o(loaded_valid),
    .read_i(cache_read), .read_place_i(cache_place), .row_o(cache_row), .idle_o(idle.cache)
  );

  sent_write_t sent;
  acked_write_t acked;
  completed_write_t completed;
  allocation_t allocation;
  cwnd_write_t cwnd;
  overload_write_t overload;
  logic cwnd_grew, cwnd_room;
  job_t new_job, resend_job, job;
  logic new_job_valid, new_job_ready, resend_job_valid, resend_job_ready, job_valid, job_ready;
  logic ack_wakes_segmenter, ack_wakes_completer, completion_wakes_segmenter;
  logic segmenter_ack_room, completer_ack_room, segmenter_completion_room, watch_room;

  mrc_segmenter #(
    .Qps(Qps), .CacheEntries(CacheEntries), .BackToBack(BackToBack), .StaggerEnds(StaggerEnds)
  ) u_segmenter (
    .clk_i, .rst_i, .qp_write_i, .init_i, .epoch_i, .time_i(timestamp_t'(time_i)), .link_up_i,
    .loaded_i(loaded), .summary_i(summary), .loaded_valid_i(loaded_valid && !loaded.resend),
    .loaded_room_o(loaded_room),
    .acked_i(acked), .acked_wake_i(ack_wakes_segmenter), .acked_room_o(segmenter_ack_room),
    .completed_i(completed), .completed_wake_i(completion_wakes_segmenter),
    .completed_room_o(segmenter_completion_room),
    .cwnd_i(cwnd), .cwnd_wake_i(cwnd.valid && cwnd_grew), .cwnd_room_o(cwnd_room),
    .overload_i(overload), .paths_i,
    .sent_o(sent), .allocation_o(allocation), .allocation_room_i(watch_room),
    .job_o(new_job), .job_valid_o(new_job_valid), .job_ready_i(new_job_ready),
    .idle_o(idle.segmenter)
  );

  mrc_plane_picker u_plane_picker (
    .almost_empty_i, .room_i,
    .new_i(new_job), .new_valid_i(new_job_valid), .new_ready_o(new_job_ready),
    .resend_i(resend_job), .resend_valid_i(resend_job_valid), .resend_ready_o(resend_job_ready),
    .job_o(job), .job_valid_o(job_valid), .job_ready_i(job_ready)
  );

  mrc_packet_builder #(
    .Qps(Qps), .Keys(Keys), .DmaAddrWidth(DmaAddrWidth), .RowBytes(cache_row_bytes(RingBytes)),
    .LaneBytes(LaneBytes)
  ) u_builder (
    .clk_i, .rst_i, .qp_write_i, .key_write_i, .init_i,
    .job_i(job), .job_valid_i(job_valid), .job_ready_o(job_ready),
    .cache_read_o(cache_read), .cache_place_o(cache_place), .cache_row_i(cache_row),
    .released_o(released), .released_room_i(released_room),
    .packet_o, .packet_cookie_o, .packet_plane_o, .packet_valid_o,
    .fragment_o, .fragment_plane_o, .fragment_valid_o,
    .inline_row_o, .inline_plane_o, .inline_valid_o, .idle_o(idle.builder)
  );

  // ---- From acknowledgement to completion ----

  fault_t fault;
  marks_t marks;
  mark_write_t mark;
  cc_event_t sack, loss;
  logic fault_valid, fault_ready, marks_valid, marks_room, sack_valid, loss_valid, loss_room;

  mrc_ack_tracker #(.Qps(Qps), .WindowSlots(WindowSlots)) u_ack_tracker (
    .clk_i, .rst_i, .qp_write_i, .init_i, .time_i(send_time_t'(time_i)), .completed_i(completed),
    .allocation_i(allocation), .sack_o(sack), .sack_valid_o(sack_valid),
    .ack_i, .ack_valid_i, .ack_room_o,
    .fault_i(fault), .fault_valid_i(fault_valid), .fault_ready_o(fault_ready), .sent_i(sent),
    .acked_o(acked), .wake_segmenter_o(ack_wakes_segmenter), .wake_completer_o(ack_wakes_completer),
    .marks_o(marks), .marks_valid_o(marks_valid),
    .room_i(segmenter_ack_room && completer_ack_room && marks_room),
    .invalid_o(events_o.feedback_invalid), .idle_o(idle.ack_tracker)
  );

  if (Nscc) begin : gen_nscc
    mrc_congestion #(.Qps(Qps), .MergeSacks(MergeSacks)) u_congestion (
      .clk_i, .rst_i, .qp_write_i, .profile_write_i, .init_i, .time_i(timestamp_t'(time_i)),
      .sack_i(sack), .sack_valid_i(sack_valid),
      .loss_i(loss), .loss_valid_i(loss_valid), .loss_room_o(loss_room),
      .cwnd_o(cwnd), .grew_o(cwnd_grew), .room_i(cwnd_room), .idle_o(idle.congestion)
    );
  end else begin : gen_fixed_window
    assign cwnd = '0;
    assign cwnd_grew = '0;
    assign loss_room = '1;
    assign idle.congestion = '1;

    logic unused_events;
    assign unused_events = ^{sack_valid, loss_valid, cwnd_room};
  end

  mrc_sack_marker #(.WindowSlots(WindowSlots)) u_marker (
    .clk_i, .rst_i, .allocation_i(allocation),
    .marks_i(marks), .marks_valid_i(marks_valid), .marks_room_o(marks_room),
    .write_o(mark), .idle_o(idle.marker)
  );

  mrc_completer #(
    .Qps(Qps), .WindowSlots(WindowSlots), .Latency(table_latency(WindowSlots)),
    .ExtraStage(CompleterStage)
  ) u_completer (
    .clk_i, .rst_i, .qp_write_i, .init_i, .epoch_i, .doorbell_i, .doorbell_room_o(completer_room),
    .acked_i(acked), .acked_wake_i(ack_wakes_completer), .acked_room_o(completer_ack_room),
    .sent_i(sent), .allocation_i(allocation), .completed_o(completed),
    .wake_segmenter_o(completion_wakes_segmenter), .outcome_o, .outcome_valid_o,
    .room_i(outcome_room_i && segmenter_completion_room), .idle_o(idle.completer)
  );

  // ---- Loss and faults ----

  localparam int unsigned QueuedNacks = Resends > 1 ? 64 * Resends : 16;

  nack_report_t nack;
  logic nack_valid, nack_ready, nack_room;
  logic [$clog2(QueuedNacks):0] nacks;

  // The wire is never stalled: a NACK that finds this full is left to the timer.
  mrc_fifo #(.data_t(nack_report_t), .Depth(QueuedNacks)) u_nacks (
    .clk_i, .rst_i, .in_i(nack_i), .in_valid_i(nack_valid_i), .in_ready_o(nack_room),
    .out_o(nack), .out_valid_o(nack_valid), .out_ready_i(nack_ready), .count_o(nacks)
  );
  assign events_o.nack_overflow = nack_valid_i && !nack_room;

  qp_t scan_qp, keep_qp;
  logic scan_valid, scan_ready, keep, reported;

  mrc_scan_timer #(.Qps(Qps), .FindsOverdue(FindsOverdue)) u_scan_timer (
    .clk_i, .rst_i, .qp_write_i, .time_i, .scan_ticks_i, .sent_i(sent), .acked_i(acked),
    .activity_i(allocation.valid || reported || ack_valid_i || nack_valid_i),
    .watch_qp_i(sent.qp), .watch_i(allocation.valid), .watch_room_o(watch_room),
    .keep_qp_i(keep_qp), .keep_i(keep),
    .qp_o(scan_qp), .qp_valid_o(scan_valid), .qp_ready_i(scan_ready),
    .deadline_o, .deadline_valid_o, .armed_o(sending_o), .idle_o(idle.scan_timer)
  );

  qp_t read_qp;
  slot_t read_slot, retry_slot;
  identity_t identity;
  attempt_t attempt, retry, reported_attempt;
  job_t resend;
  fault_t recovery_fault, local_fault;
  logic slot_read, retry_valid, retry_ready, slot_free;
  logic resend_valid, resend_wants_ack, resend_room, recovery_fault_valid, faulty;

  mrc_slot_table #(.Qps(Qps), .WindowSlots(WindowSlots), .Latency(SlotLatency)) u_slots (
    .clk_i, .allocation_i(allocation),
    .retry_slot_i(retry_slot), .retry_i(retry), .retry_valid_i(retry_valid),
    .retry_ready_o(retry_ready),
    .report_slot_i(report_i.cookie.slot), .report_i(reported_attempt),
    .report_valid_i(report_valid_i), .report_ready_o(slot_free),
    .read_i(slot_read), .read_qp_i(read_qp), .read_slot_i(read_slot),
    .identity_o(identity), .attempt_o(attempt)
  );

  localparam int unsigned FromRecovery = 0, FromLane = 1;

  fault_t held_faults[2];
  logic [1:0] fault_room, held_valid, held_ready, unused_fault_counts;
  logic unused_fault_source;

  mrc_recovery #(
    .Qps(Qps), .WindowSlots(WindowSlots), .SlotLatency(SlotLatency), .EagerTails(EagerTails)
  ) u_recovery (
    .clk_i, .rst_i, .qp_write_i, .option_write_i, .init_i, .epoch_i, .time_i, .link_up_i,
    .sent_i(sent), .acked_i(acked), .mark_i(mark), .cwnd_i(cwnd), .paths_i, .overload_o(overload),
    .nack_i(nack), .nack_valid_i(nack_valid), .nack_ready_o(nack_ready),
    .scan_qp_i(scan_qp), .scan_valid_i(scan_valid), .scan_ready_o(scan_ready),
    .keep_qp_o(keep_qp), .keep_o(keep),
    .slot_read_o(slot_read), .slot_qp_o(read_qp),
    .slot_o(read_slot), .identity_i(identity), .attempt_i(attempt),
    .retry_slot_o(retry_slot), .retry_o(retry), .retry_valid_o(retry_valid),
    .retry_ready_i(retry_ready),
    .room_i(resend_room && fault_room[FromRecovery] && loss_room && loss_report_room_i),
    .loss_o(loss), .loss_valid_o(loss_valid), .loss_report_o, .loss_report_valid_o,
    .resend_o(resend), .resend_wants_ack_o(resend_wants_ack), .resend_valid_o(resend_valid),
    .fault_o(recovery_fault), .fault_valid_o(recovery_fault_valid),
    .by_nack_o(events_o.resend_nack), .by_fast_loss_o(events_o.resend_fast),
    .by_timeout_o(events_o.resend_timeout), .stale_o(events_o.nack_stale), .idle_o(idle.recovery)
  );

  mrc_resend_queue #(.Qps(Qps), .Depth(Resends)) u_resends (
    .clk_i, .rst_i, .acked_i(acked), .completed_i(completed),
    .resend_i(resend), .wants_ack_i(resend_wants_ack), .resend_valid_i(resend_valid),
    .room_o(resend_room),
    .refetch_o(refetch), .refetch_valid_o(refetch_valid), .refetch_ready_i(refetch_ready),
    .loaded_entry_i(loaded.entry), .summary_i(summary),
    .loaded_valid_i(loaded_valid && loaded.resend),
    .job_o(resend_job), .job_valid_o(resend_job_valid), .job_ready_i(resend_job_ready),
    .idle_o(idle.resends)
  );

  // A lane's report starts the packet's timer, and brings back any local fault. A dead lane
  // thus hands back what it could not send.
  assign faulty = !(report_i.report.outcome inside {TxSent, TxCancelled});
  assign report_ready_o = slot_free && fault_room[FromLane];
  assign reported = report_valid_i && report_ready_o;
  assign reported_attempt = '{
      queued: 1'b0, lost: !link_up_i[report_plane_i] && !report_i.rtx, suspect: 1'b0, probed: 1'b0,
      lap: report_i.cookie.lap, tries: report_i.cookie.tries,
      sent_at: send_time_t'(time_i), plane: report_plane_i, ev: report_i.report.ev,
      entropy_check: report_i.report.entropy_check
  };
  assign local_fault = '{qp: report_i.qp, named: 1'b1, msn: report_i.report.msn,
                         status: local_status(report_i.report.outcome), halt: 1'b0, nak: 1'b0,
                         undone_psn: '0};

  assign events_o.tx_data = reported && report_i.report.outcome == TxSent && !report_i.rtx;
  assign events_o.tx_resent = reported && report_i.report.outcome == TxSent && report_i.rtx;
  assign events_o.tx_withheld = reported && report_i.report.outcome != TxSent;

  for (genvar i = 0; i < 2; i++) begin : gen_fault
    mrc_fifo #(.data_t(fault_t), .Depth(1)) u_held (
      .clk_i, .rst_i, .in_i(i == FromRecovery ? recovery_fault : local_fault),
      .in_valid_i(i == FromRecovery ? recovery_fault_valid : reported && faulty),
      .in_ready_o(fault_room[i]),
      .out_o(held_faults[i]), .out_valid_o(held_valid[i]), .out_ready_i(held_ready[i]),
      .count_o(unused_fault_counts[i])
    );
  end

  mrc_merge #(.data_t(fault_t), .Inputs(2)) u_faults (
    .clk_i, .rst_i, .in_i(held_faults), .in_valid_i(held_valid), .in_ready_o(held_ready),
    .out_o(fault), .out_source_o(unused_fault_source), .out_valid_o(fault_valid),
    .out_ready_i(fault_ready)
  );

  // ---- Work in flight, for the fence ----

  logic fetches_drained, jobs_drained, unused_no_fetches, no_jobs;

  mrc_epoch_counter #(.Width($clog2(Fetches) + 2)) u_fetch_count (
    .clk_i, .rst_i, .epoch_i, .begun_i(2'(fetch_begun)),
    .ended_i(loaded_valid && !loaded.resend && loaded.more == '0), .ended_epoch_i(loaded.epoch),
    .drained_o(fetches_drained), .empty_o(unused_no_fetches)
  );

  mrc_epoch_counter #(.Width($clog2(Fetches) + 4)) u_job_count (
    .clk_i, .rst_i, .epoch_i, .begun_i(2'(allocation.valid) + 2'(resend_valid)),
    .ended_i(reported), .ended_epoch_i(report_i.cookie.epoch),
    .drained_o(jobs_drained), .empty_o(no_jobs)
  );

  assign drained_o = fetches_drained && jobs_drained && held_valid == '0 && !fault_valid;
  assign idle_o = idle == '1 && no_jobs && nacks == '0 && held_valid == '0 && !fault_valid;
endmodule
