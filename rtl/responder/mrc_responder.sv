// The receiving half of every QP.
//
//   request -> acceptor -> lane writes it -> reorder buffer -> SACK generator -> replier -> lanes
//                 |                             |      +------ transport ACK ------^ ^
//                 |                             +-> completions                      |
//                 +------------------------------ NACK ------------------------------+
//
// With a Recorder, data passes it and the step queue on its way to the reorder buffer, and the SACK
// generator has a pacer.
module mrc_responder
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*;
#(
  parameter int unsigned Lanes        = 8,
  parameter int unsigned InFlight     = 64,
  parameter int unsigned Qps          = 1024,
  parameter int unsigned Keys         = 2048,
  parameter int unsigned WindowSlots  = 131072,
  parameter int unsigned StashEntries = 32768,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned QueuedNacks  = 8,
  parameter int unsigned AckDelay     = 128,
  parameter bit          Recorder     = 1'b1,
  parameter bit          BackToBack   = 1'b1,
  parameter bit          SteersReplies = 1'b1  // They keep to the ports on which their QP has EVs.
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  settings_write_t  qp_write_i,
  input  settings_write_t  key_write_i,
  input  init_t            init_i,
  input  logic             epoch_i,
  input  logic             nack_beyond_window_i,
  input  logic             swap_entropy_i,
  input  logic             ack_first_i,
  input  plane_mask_t      link_up_i,
  input  logic             sending_i,  // The requester has packets outstanding.

  input  doorbell_t        doorbell_i,
  output logic             doorbell_room_o,

  input  rx_packet_t       packet_i,
  input  qp_t              qp_i,
  input  plane_t           plane_i,
  input  logic [31:0]      entropy_i,
  input  logic             known_i,
  input  logic             may_write_i,
  input  logic             valid_i,

  output rx_verdict_t      verdict_o,
  output commit_t          verdict_cookie_o,
  output plane_t           verdict_plane_o,
  output logic             verdict_valid_o,

  input  commit_t          commit_i[Lanes],
  input  logic [Lanes-1:0] commit_error_i,
  input  logic [Lanes-1:0] commit_valid_i,
  output logic [Lanes-1:0] commit_ready_o,

  input  reply_t           other_i,
  input  logic             other_valid_i,
  output logic             other_ready_o,
  output reply_t           reply_o,
  output logic             reply_valid_o,
  input  plane_mask_t      reply_ready_i,
  input  plane_mask_t      reply_quiet_i,
  input  plane_mask_t      sack_room_i,
  output logic             nack_room_o,

  output outcome_t         outcome_o,
  output logic             outcome_valid_o,
  input  logic             outcome_room_i,

  output acceptor_events_t acceptor_events_o,
  output reply_events_t    reply_events_o,
  output logic             bus_error_o,
  output logic             drained_o,
  output logic             idle_o
);
  typedef struct packed {
    logic acceptor, recorder, step_queue, reorder_buffer, sack_generator, sack_pacer, replier;
  } idle_t;

  idle_t idle;
  bitmap_write_t window_init, committed;
  progress_write_t progress;
  stash_write_t stash;
  nack_t nack;
  logic nack_valid;

  mrc_window_init u_window_init (.clk_i, .init_i, .write_o(window_init));

  mrc_acceptor #(
    .Qps(Qps), .Keys(Keys), .WindowSlots(WindowSlots), .DmaAddrWidth(DmaAddrWidth),
    .SteersReplies(SteersReplies), .BackToBack(BackToBack)
  ) u_acceptor (
    .clk_i, .rst_i, .qp_write_i, .key_write_i, .init_i, .window_init_i(window_init), .epoch_i,
    .nack_beyond_window_i, .packet_i, .qp_i, .plane_i, .entropy_i, .known_i, .may_write_i, .valid_i,
    .progress_i(progress),
    .verdict_o, .commit_o(verdict_cookie_o), .verdict_plane_o, .verdict_valid_o,
    .stash_o(stash), .nack_o(nack), .nack_valid_o(nack_valid),
    .events_o(acceptor_events_o), .idle_o(idle.acceptor)
  );

  // The lanes' commits, and as one more input the doorbells of failed QPs, which flush what is
  // posted. Other doorbells must not queue here, or a packet would find its receive not yet posted.
  commit_t sources[Lanes+1], commit;
  logic [Lanes:0] source_ready;
  logic [$clog2(Lanes+1)-1:0] source;
  logic commit_valid, commit_ready, rung_valid, no_doorbells, no_commits;
  logic rang_q;
  qp_t rung, rang_qp_q;
  qp_settings_t settings;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Enables(qp_words(QpsReceiveWindowAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(doorbell_i.valid), .read_index_i(doorbell_i.qp),
    .entry_o(settings)
  );

  always_ff @(posedge clk_i) begin
    rang_q <= doorbell_i.valid && !rst_i;
    if (doorbell_i.valid) rang_qp_q <= doorbell_i.qp;
  end

  mrc_credit_fifo #(.data_t(qp_t), .Depth(16), .Slack(8)) u_doorbells (
    .clk_i, .rst_i, .in_i(rang_qp_q), .push_i(rang_q && settings.receive_window.flush),
    .room_o(doorbell_room_o), .out_o(rung),
    .out_valid_o(rung_valid), .out_ready_i(source_ready[Lanes]), .empty_o(no_doorbells)
  );

  always_comb begin
    for (int lane = 0; lane < Lanes; lane++) begin
      sources[lane] = commit_i[lane];
      if (commit_error_i[lane]) begin
        sources[lane].kind = CommitFault;
        sources[lane].nak = NakOperationError;
      end
    end
    // Only the QP of an empty commit matters, so the rest needs no multiplexer.
    sources[Lanes] = commit_i[0];
    sources[Lanes].kind = CommitNothing;
    sources[Lanes].qp = rung;
  end

  mrc_merge #(.data_t(commit_t), .Inputs(Lanes + 1)) u_commits (
    .clk_i, .rst_i, .in_i(sources), .in_valid_i({rung_valid, commit_valid_i}),
    .in_ready_o(source_ready),
    .out_o(commit), .out_source_o(source), .out_valid_o(commit_valid), .out_ready_i(commit_ready)
  );

  assign commit_ready_o = source_ready[Lanes-1:0];
  assign bus_error_o = (commit_valid_i & commit_ready_o & commit_error_i) != '0;

  arrival_t arrival;
  reply_t sack;
  logic arrival_valid, sack_valid, wake_ack, ack_can_wait, wake_room, from_lane;

  assign from_lane = 32'(source) != Lanes;

  commit_t step;
  arrivals_write_t recorded;
  tally_t tally;
  cause_t cause;
  sack_request_t sack_request;
  qp_t take_qp;
  logic step_valid, step_ready, take, again, may_sack;

  if (Recorder) begin : gen_recorder
    qp_t recorded_qp, retry_qp;
    logic record, recorded_wake, retry, retry_room;

    mrc_recorder #(.Qps(Qps), .WindowSlots(WindowSlots)) u_recorder (
      .clk_i, .rst_i, .qp_write_i, .init_i, .window_init_i(window_init),
      .commit_i(commit), .plane_i(plane_t'(source)), .valid_i(record),
      .recorded_o(recorded), .wake_qp_o(recorded_qp), .wake_o(recorded_wake),
      .take_i(take), .take_qp_i(take_qp), .tally_o(tally), .cause_o(cause), .idle_o(idle.recorder)
    );

    mrc_step_queue #(.Qps(Qps)) u_steps (
      .clk_i, .rst_i, .clear_i(qp_write_i), .hold_i(init_i.hold),
      .commit_i(commit), .commit_valid_i(commit_valid), .commit_ready_o(commit_ready),
      .record_o(record), .recorded_qp_i(recorded_qp), .recorded_i(recorded_wake),
      .retry_qp_i(retry_qp), .retry_i(retry), .retry_room_o(retry_room),
      .again_qp_i(progress.qp), .again_i(again),
      .step_o(step), .step_valid_o(step_valid), .step_ready_i(step_ready), .idle_o(idle.step_queue)
    );

    mrc_sack_pacer #(.Qps(Qps)) u_pacer (
      .clk_i, .rst_i, .clear_i(qp_write_i), .lane_room_i(sack_room_i),
      .request_i(sack_request), .may_send_o(may_sack),
      .retry_qp_o(retry_qp), .retry_o(retry), .retry_room_i(retry_room), .idle_o(idle.sack_pacer)
    );
  end else begin : gen_direct
    assign step = commit;
    assign step_valid = commit_valid;
    assign commit_ready = step_ready;
    assign recorded = '0;
    assign tally = '0;
    assign cause = '0;
    assign may_sack = 1'b1;
    assign idle.recorder = 1'b1;
    assign idle.step_queue = 1'b1;
    assign idle.sack_pacer = 1'b1;

    logic unused_outputs;
    assign unused_outputs = ^{take, take_qp, again, sack_request};
  end

  mrc_reorder_buffer #(
    .Qps(Qps), .WindowSlots(WindowSlots), .StashEntries(StashEntries),
    .SteersReplies(SteersReplies), .Recorder(Recorder)
  ) u_reorder (
    .clk_i, .rst_i, .qp_write_i, .init_i, .window_init_i(window_init), .epoch_i,
    .doorbell_i, .stash_i(stash),
    .commit_i(step), .commit_plane_i(plane_t'(source)),
    .commit_valid_i(step_valid), .commit_ready_o(step_ready),
    .recorded_i(recorded), .take_o(take), .take_qp_o(take_qp), .tally_i(tally), .cause_i(cause),
    .again_o(again), .committed_o(committed), .progress_o(progress),
    .arrival_o(arrival), .arrival_valid_o(arrival_valid),
    .wake_ack_o(wake_ack), .ack_can_wait_o(ack_can_wait), .outcome_o, .outcome_valid_o,
    .room_i(outcome_room_i && wake_room), .idle_o(idle.reorder_buffer)
  );

  mrc_sack_generator #(.Qps(Qps), .WindowSlots(WindowSlots), .Recorder(Recorder)) u_sacks (
    .clk_i, .rst_i, .qp_write_i, .init_i, .committed_i(committed),
    .arrival_i(arrival), .arrival_valid_i(arrival_valid),
    .request_o(sack_request), .may_send_i(may_sack),
    .sack_o(sack), .sack_valid_o(sack_valid), .idle_o(idle.sack_generator)
  );

  mrc_replier #(.Qps(Qps), .Nacks(QueuedNacks), .Paced(Recorder), .AckDelay(AckDelay)) u_replier (
    .clk_i, .rst_i, .clear_i(qp_write_i), .swap_entropy_i, .ack_first_i, .link_up_i, .sending_i,
    .other_i, .other_valid_i, .other_ready_o, .sack_i(sack), .sack_valid_i(sack_valid),
    .nack_i(nack), .nack_valid_i(nack_valid), .nack_room_o,
    .progress_i(progress), .wake_ack_i(wake_ack), .ack_can_wait_i(ack_can_wait),
    .wake_room_o(wake_room),
    .reply_o, .reply_valid_o, .ready_i(reply_ready_i), .quiet_i(reply_quiet_i),
    .room_i(sack_room_i), .events_o(reply_events_o), .idle_o(idle.replier)
  );

  mrc_epoch_counter #(.Width($clog2(Lanes * InFlight) + 2)) u_in_flight (
    .clk_i, .rst_i, .epoch_i, .begun_i(2'(verdict_valid_o)),
    .ended_i(commit_valid && commit_ready && from_lane), .ended_epoch_i(commit.epoch),
    .drained_o, .empty_o(no_commits)
  );

  assign idle_o = idle == '1 && !rang_q && no_doorbells && no_commits && !commit_valid;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.stash, settings.receive_owner, settings.retry,
      settings.send_owner, settings.send_ring_high, settings.send_ring_low, settings.send_queue,
      settings.congestion, settings.send_limits, settings.send_window
  };
endmodule
