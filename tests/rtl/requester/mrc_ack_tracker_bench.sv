// mrc_ack_tracker with the two engines that finish its work, mrc_sack_marker and mrc_completer.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_ack_tracker_bench
  import mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*, mrc_congestion_pkg::*;
  import mrc_bench_pkg::*;
(
  input  logic        clk_i, rst_i, write_i,
  input  int unsigned address_i, data_i, time_i,
  output logic        busy_o, idle_o,

  // What the driver and the segmenter write of one QP.
  input  logic        doorbell_i, sent_i, allocation_i,
  input  logic        partial_i, first_of_qp_i, full_i, immediate_i, signalled_i,
  input  int unsigned qp_i, posted_i, next_psn_i, next_msn_i, sent_bytes_i,
  input  int unsigned base_i, size_log_i, psn_i, msn_i,
  output logic        doorbell_room_o,

  input  logic        ack_valid_i, sack_i, has_trigger_i, marked_i, restore_i,
  input  int unsigned ack_qp_i, cack_psn_i, trigger_offset_i, bitmap_offset_i, rcvd_bytes_i,
  input  int unsigned timestamp_i, mpr_i, penalty_i,
  input  logic [63:0] bitmap_i,
  output logic        ack_room_o, invalid_o,

  input  logic        fault_valid_i, named_i, halt_i, nak_i,
  input  int unsigned fault_qp_i, fault_msn_i, fault_status_i, fault_undone_psn_i,
  output logic        fault_ready_o,

  input  logic        segmenter_room_i, outcome_room_i,
  output logic        ack_wakes_o, completion_wakes_o,

  output logic        acked_valid_o, probe_quick_o, calm_o, sparse_o, faulted_o, halted_o,
  output int unsigned acked_qp_o, unacked_psn_o, highest_psn_o, undone_psn_o, history_o,
  output int unsigned rcvd_bytes_o, probed_at_o, answers_o, mpr_o, fault_msn_o,

  output logic        event_valid_o, rtt_valid_o, full_packet_o, marked_o, restore_o,
  output int unsigned event_qp_o, in_flight_o, event_rcvd_bytes_o, rtt_o, penalty_o,

  output logic        mark_valid_o,
  output int unsigned mark_index_o, mark_word_o,

  output logic        completed_valid_o,
  output int unsigned completed_qp_o, completed_msn_o, completed_rqmsn_o,

  output logic        outcome_valid_o, writes_o, alerts_o, is_send_o, epoch_o,
  output int unsigned outcome_qp_o, cq_o, index_o, status_o
);
  settings_write_t qp_write, option_write;
  init_t init;
  logic epoch;

  mrc_bench_firmware u_firmware (
    .qp_write_o(qp_write), .option_write_o(option_write), .init_o(init), .epoch_o(epoch), .*
  );

  doorbell_t doorbell;
  sent_write_t sent;
  allocation_t allocation;
  acknowledgement_t ack;
  fault_t fault;

  always_comb begin
    {doorbell, sent, allocation, ack, fault} = '0;

    doorbell.valid = doorbell_i;
    doorbell.write = 1'b1;
    doorbell.qp = qp_i;
    doorbell.posted = posted_i;

    sent.valid = sent_i;
    sent.qp = qp_i;
    sent.state.next_psn = next_psn_i;
    sent.state.next_msn = next_msn_i;
    sent.state.partial = partial_i;
    sent.state.bytes = sent_bytes_i;

    allocation.valid = sent_i && allocation_i;
    allocation.qp = qp_i;
    allocation.span.base = base_i;
    allocation.span.size_log = size_log_i;
    allocation.psn = psn_i;
    allocation.identity.msn = msn_i;
    allocation.first_of_qp = first_of_qp_i;
    allocation.full = full_i;
    allocation.immediate = immediate_i;
    allocation.signalled = signalled_i;

    ack.qp = ack_qp_i;
    ack.sack = sack_i;
    ack.cack_psn = cack_psn_i;
    ack.has_trigger = has_trigger_i;
    ack.trigger_offset = trigger_offset_i;
    ack.bitmap_offset = bitmap_offset_i;
    ack.bitmap = bitmap_i;
    ack.rcvd_bytes = rcvd_bytes_i;
    ack.timestamp = timestamp_i;
    ack.marked = marked_i;
    ack.mpr = mpr_i;
    ack.penalty = penalty_i;
    ack.restore = restore_i;

    fault.qp = fault_qp_i;
    fault.named = named_i;
    fault.msn = fault_msn_i;
    fault.status = completion_status_e'(fault_status_i);
    fault.halt = halt_i;
    fault.nak = nak_i;
    fault.undone_psn = fault_undone_psn_i;
  end

  acked_write_t acked;
  completed_write_t completed;
  marks_t marks;
  mark_write_t mark;
  cc_event_t sack;
  outcome_t outcome;
  logic wakes_completer, completer_room, marks_valid, marks_room;
  logic tracker_idle, marker_idle, completer_idle;

  mrc_ack_tracker #(.Qps(Qps), .WindowSlots(WindowSlots)) u_ack_tracker (
    .clk_i, .rst_i, .qp_write_i(qp_write), .init_i(init), .time_i,
    .ack_i(ack), .ack_valid_i, .ack_room_o, .fault_i(fault), .fault_valid_i, .fault_ready_o,
    .sent_i(sent), .completed_i(completed), .allocation_i(allocation),
    .acked_o(acked), .wake_segmenter_o(ack_wakes_o), .wake_completer_o(wakes_completer),
    .marks_o(marks), .marks_valid_o(marks_valid),
    .room_i(segmenter_room_i && completer_room && marks_room),
    .sack_o(sack), .sack_valid_o(event_valid_o), .invalid_o, .idle_o(tracker_idle)
  );

  mrc_sack_marker #(.WindowSlots(WindowSlots)) u_marker (
    .clk_i, .rst_i, .allocation_i(allocation),
    .marks_i(marks), .marks_valid_i(marks_valid), .marks_room_o(marks_room),
    .write_o(mark), .idle_o(marker_idle)
  );

  mrc_completer #(.Qps(Qps), .WindowSlots(WindowSlots)) u_completer (
    .clk_i, .rst_i, .qp_write_i(qp_write), .init_i(init), .epoch_i(epoch),
    .doorbell_i(doorbell), .doorbell_room_o,
    .acked_i(acked), .acked_wake_i(wakes_completer), .acked_room_o(completer_room),
    .sent_i(sent), .allocation_i(allocation),
    .completed_o(completed), .wake_segmenter_o(completion_wakes_o),
    .outcome_o(outcome), .outcome_valid_o, .room_i(outcome_room_i), .idle_o(completer_idle)
  );

  always_comb begin
    idle_o = tracker_idle && marker_idle && completer_idle;

    acked_valid_o = acked.valid;
    acked_qp_o = acked.qp;
    unacked_psn_o = acked.state.unacked_psn;
    highest_psn_o = acked.state.highest_psn;
    undone_psn_o = acked.state.undone_psn;
    history_o = acked.state.history;
    rcvd_bytes_o = acked.state.rcvd_bytes;
    probed_at_o = acked.state.probed_at;
    probe_quick_o = acked.state.probe_quick;
    answers_o = acked.state.answers;
    calm_o = &acked.state.calm_sacks;
    sparse_o = |acked.state.sparse;
    mpr_o = acked.state.mpr;
    faulted_o = acked.state.fault.faulted;
    halted_o = acked.state.fault.halted;
    fault_msn_o = acked.state.fault.fault_msn;

    event_qp_o = sack.qp;
    in_flight_o = sack.in_flight;
    event_rcvd_bytes_o = sack.rcvd_bytes;
    rtt_o = sack.rtt;
    rtt_valid_o = sack.rtt_valid;
    full_packet_o = sack.full_packet;
    marked_o = sack.marked;
    penalty_o = sack.penalty;
    restore_o = sack.restore;

    mark_valid_o = mark.valid;
    mark_index_o = mark.index;
    mark_word_o = mark.word;

    completed_valid_o = completed.valid;
    completed_qp_o = completed.qp;
    completed_msn_o = completed.state.msn;
    completed_rqmsn_o = completed.state.rqmsn;

    writes_o = outcome.write;
    alerts_o = outcome.alert;
    is_send_o = !outcome.receive && outcome.alert_kind == HardwareEventKindSendFailed;
    epoch_o = outcome.epoch;
    outcome_qp_o = outcome.qp;
    cq_o = outcome.cq;
    index_o = outcome.index;
    status_o = outcome.status;
  end
endmodule
