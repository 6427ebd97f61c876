`include "mrc_assert.svh"

// Decides what becomes of each request, before any of it touches memory (sections 6.3.1, 6.3.5 and
// 7.5.3). A PSN that it accepts is a duplicate from then on, on every lane; the reorder buffer
// hears of it once it is in memory. A QP that has failed answers every request with its reason. One
// request a cycle, those of one QP at least three cycles apart unless BackToBack. The verdict, and
// any NACK, follow in four.
module mrc_acceptor
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*;
#(
  parameter int unsigned Qps          = 1024,
  parameter int unsigned Keys         = 2048,
  parameter int unsigned WindowSlots  = 131072,
  parameter int unsigned DmaAddrWidth = 48,
  parameter bit          SteersReplies = 1'b1,
  parameter bit          BackToBack   = 1'b0  // Each decision is forwarded to the two behind it.
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  settings_write_t  qp_write_i,
  input  settings_write_t  key_write_i,
  input  init_t            init_i,
  input  bitmap_write_t    window_init_i,
  input  logic             epoch_i,
  input  logic             nack_beyond_window_i,

  input  rx_packet_t       packet_i,
  input  qp_t              qp_i,
  input  plane_t           plane_i,
  input  logic [31:0]      entropy_i,
  input  logic             known_i,  // Otherwise the lane only needs to be told to discard it.
  input  logic             may_write_i,
  input  logic             valid_i,

  input  progress_write_t  progress_i,

  output rx_verdict_t      verdict_o,
  output commit_t          commit_o,
  output plane_t           verdict_plane_o,
  output logic             verdict_valid_o,

  output stash_write_t     stash_o,
  output nack_t            nack_o,
  output logic             nack_valid_o,

  output acceptor_events_t events_o,
  output logic             idle_o
);
  localparam logic [31:0] LongestMessage = 32'h8000_0000;
  localparam logic [3:0] TimestampFtype = 4'd1;

  typedef struct packed {logic valid; msn_t rqmsn;} earliest_t;  // Of the immediates accepted.
  typedef struct packed {logic valid; psn_t psn;} refused_t;  // The lowest PSN that earned a NAK.

  typedef struct packed {
    qp_t         qp;
    plane_t      plane;
    logic        known, may_write, held, trimmed, last_hop, congested;
    logic        write, probe, immediate, only, last, se, ar;
    psn_t        psn;
    msn_t        rqmsn;
    logic [31:0] dmalen;
    logic [31:0] value;
    logic [15:0] payload;
    logic [15:0] udp_length;
    logic        has_tseth, private_time;
    timestamp_t  arrival;
    echo_t       echo;
  } request_t;

  // ---- Stage 0: look up the QP and the key ----

  write_body_t body;
  probe_body_t probe_body;
  tseth_t tseth;
  logic probe, stamped;

  assign body = packet_i.body;
  assign probe_body = packet_i.body;
  assign probe = packet_i.bth.opcode == OpProbe;
  assign tseth = probe ? probe_body.tseth : body.tseth;
  assign stamped = (probe || packet_i.bth.ts) && tseth.ftype == TimestampFtype;

  qp_settings_t settings;
  progress_t expected;
  earliest_t stored_earliest, earliest, new_earliest;
  logic granted;
  dma_addr_t dma_addr;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Enables(qp_words(QpsReceiveWindowAddr, 1)),
    .Words(qp_words(QpsReceiveOwnerAddr, 1) | qp_words(QpsStashAddr, 1) |
           qp_words(QpsFeedbackAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(valid_i), .read_index_i(qp_i), .entry_o(settings)
  );

  mrc_table #(.data_t(progress_t), .index_t(qp_t), .Depth(Qps)) u_expected (
    .clk_i, .write_i(progress_i.valid), .write_index_i(progress_i.qp),
    .write_data_i(progress_i.state),
    .read_i(valid_i), .read_index_i(qp_i), .data_o(expected)
  );

  assign new_earliest = '{valid: !init_i.receive, rqmsn: stash_o.rqmsn};

  mrc_table #(.data_t(earliest_t), .index_t(qp_t), .Depth(Qps)) u_earliest (
    .clk_i, .write_i(init_i.receive || (stash_o.valid && stash_o.earliest)),
    .write_index_i(init_i.receive ? init_i.index : stash_o.qp),
    .write_data_i(new_earliest),
    .read_i(valid_i), .read_index_i(qp_i), .data_o(stored_earliest)
  );

  mrc_key_check #(.Keys(Keys), .DmaAddrWidth(DmaAddrWidth), .RemoteWrite(1'b1)) u_key (
    .clk_i, .key_write_i, .valid_i, .key_i(body.rkey), .address_i(body.va),
    .length_i(payload_len_t'(packet_i.payload_length)), .domain_i(settings.receive_owner.domain),
    .granted_o(granted), .dma_addr_o(dma_addr)
  );

  // ---- Stage 1: look up the PSN ----

  request_t s1_q, s2_q, s3_q;
  logic [3:1] valid_q;
  word_index_t word_index, word_index2_q, word_index3_q;
  bitmap_word_t word, word_q, accepted_word;
  refused_t refused, new_refused;
  span_t span;
  logic accept, refuse, sets_earliest;

  assign span = '{base: settings.receive_window.base, size_log: settings.receive_window.size_log};
  assign word_index = span_word(span, window_index_t'(s1_q.psn));
  assign accepted_word = word_q ^ (32'b1 << s3_q.psn[4:0]);
  assign new_refused = '{valid: !init_i.receive, psn: s3_q.psn};
  assign sets_earliest = BackToBack && stash_o.valid && stash_o.earliest;
  assign earliest = sets_earliest && s3_q.qp == s1_q.qp ? {1'b1, s3_q.rqmsn} : stored_earliest;

  mrc_table #(.index_t(word_index_t), .Depth(WindowSlots / 32), .Forward(BackToBack)) u_accepted (
    .clk_i, .write_i(window_init_i.valid || accept),
    .write_index_i(window_init_i.valid ? window_init_i.index : word_index3_q),
    .write_data_i(window_init_i.valid ? window_init_i.word : accepted_word),
    .read_i(valid_q[1]), .read_index_i(word_index), .data_o(word)
  );

  mrc_table #(.data_t(refused_t), .index_t(qp_t), .Depth(Qps), .Forward(BackToBack)) u_refused (
    .clk_i, .write_i(init_i.receive || refuse),
    .write_index_i(init_i.receive ? init_i.index : s3_q.qp),
    .write_data_i(new_refused),
    .read_i(valid_q[1]), .read_index_i(s1_q.qp), .data_o(refused)
  );

  // ---- Stage 2: run the checks ----

  psn_t distance_q;
  msn_t stashed_q, rqmsn_gap_q, stashed;
  stash_settings_t stash_q;
  stash_index_t stash_index_q;
  payload_len_t mtu_q, below_mtu_q, rest;
  logic [5:0] mpr_q;
  plane_mask_t reply_planes_q;
  plane_t reply_plane_q, nack_plane_q;
  nak_e failure2_q, failure_q;
  logic failed2_q, failed_q, anchored_q, has_earliest_q, earliest_q;
  logic runs2_q, lap_q, service_time_q, trim_nack2_q;
  logic runs_q, trim_nack_q, beyond_q, seen_q, after_refused_q, length_ok_q, stash_full_q;
  logic behind, one_packet, full_size, length_ok;
  logic same_qp_q, follows, follows_in_word, follows_earliest, has_earliest;

  // What the request just ahead decides is in no table yet.
  assign follows = BackToBack && same_qp_q;
  assign follows_in_word = follows && accept && word_index2_q == word_index3_q;
  assign follows_earliest = follows && sets_earliest && !anchored_q;
  assign has_earliest = has_earliest_q || follows_earliest;
  assign stashed = follows_earliest ? rqmsn_gap_q : stashed_q;

  // Section 6.3.1: exactly half way round counts as ahead.
  assign behind = distance_q[23] && distance_q[22:0] != '0;
  assign one_packet = s2_q.dmalen[31:13] == '0 && s2_q.dmalen[12:0] <= mtu_q;
  assign rest = s2_q.dmalen[12:0] & below_mtu_q;
  assign full_size = s2_q.payload == 16'(mtu_q);

  always_comb begin
    if (s2_q.only) length_ok = one_packet && s2_q.payload == s2_q.dmalen[15:0];
    else if (s2_q.last && rest != '0) length_ok = !one_packet && s2_q.payload == 16'(rest);
    else length_ok = !one_packet && full_size;
    if (s2_q.dmalen > LongestMessage) length_ok = 1'b0;
  end

  // ---- Stage 3: decide ----

  logic in_play, missing, wanted, examined, duplicate;
  nak_e nak;
  commit_t commit_q;
  logic [7:0] reason_q;
  logic [15:0] udp_length_q;
  logic [23:0] finished_msn_q;
  nak_e repeated_q;

  assign in_play = valid_q[3] && runs_q && !s3_q.probe;
  assign missing = in_play && !beyond_q && !seen_q;
  assign duplicate = in_play && !beyond_q && seen_q && !s3_q.trimmed;
  assign wanted = missing && !after_refused_q;
  assign examined = wanted && s3_q.held;

  always_comb begin
    if (!s3_q.write || !length_ok_q) nak = NakInvalidRequest;
    else if (!s3_q.may_write || (s3_q.payload != '0 && !granted)) nak = NakAccessError;
    else if (s3_q.immediate && stash_full_q) nak = NakInvalidRequest;
    else nak = NakNone;
  end

  assign accept = examined && nak == NakNone;
  assign refuse = examined && nak != NakNone;

  assign stash_o = '{
      valid: accept && s3_q.immediate, index: stash_index_q,
      entry: '{value: s3_q.value, length: s3_q.dmalen, solicited: s3_q.se, psn: s3_q.psn},
      earliest: earliest_q, qp: s3_q.qp, rqmsn: s3_q.rqmsn
  };

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[2:1], valid_i};

    if (valid_i) begin
      s1_q <= '{
          qp: qp_i, plane: plane_i, known: known_i, may_write: may_write_i, held: packet_i.held,
          trimmed: packet_i.trimmed, last_hop: packet_i.last_hop, congested: packet_i.congested,
          write: is_write(packet_i.bth.opcode), probe: probe,
          immediate: has_immediate(packet_i.bth.opcode),
          only: packet_i.bth.opcode inside {OpWriteOnly, OpWriteOnlyImm},
          last: packet_i.bth.opcode inside {OpWriteLast, OpWriteLastImm},
          se: packet_i.bth.se, ar: packet_i.bth.ar,
          psn: probe ? psn_t'(probe_body.probe_id) : packet_i.bth.psn,
          rqmsn: body.rqmsn, dmalen: body.dmalen, value: body.immediate,
          payload: packet_i.payload_length, udp_length: packet_i.udp_length,
          has_tseth: packet_i.bth.ts, private_time: stamped && tseth.tsr, arrival: packet_i.arrival,
          echo: '{rtx: packet_i.bth.rtx && !probe, entropy: entropy_i,
                  timestamp: stamped ? tseth.tx_timestamp : '0, add_time: 1'b0}
      };
    end

    if (valid_q[1]) begin
      s2_q           <= s1_q;
      runs2_q        <= s1_q.known && settings.receive_window.enable && expected.failure == NakNone;
      failed2_q      <= s1_q.known && (settings.receive_window.flush ||
                                       (settings.receive_window.enable &&
                                        expected.failure != NakNone));
      failure2_q     <= expected.failure;
      distance_q     <= s1_q.psn - expected.psn;
      stashed_q      <= s1_q.rqmsn - (expected.anchored ? expected.peer_rqmsn : earliest.rqmsn);
      same_qp_q      <= s1_q.qp == s2_q.qp;
      rqmsn_gap_q    <= s1_q.rqmsn - s2_q.rqmsn;
      anchored_q     <= expected.anchored;
      has_earliest_q <= earliest.valid;
      stash_q        <= settings.stash;
      mtu_q          <= mtu_bytes(settings.receive_window.mtu_log);
      below_mtu_q    <= ~(-mtu_bytes('0) << settings.receive_window.mtu_log);
      mpr_q          <= settings.receive_window.mpr;
      reply_planes_q <= SteersReplies ? settings.receive_window.planes : '0;
      lap_q          <= span_lap(settings.receive_window.size_log, s1_q.psn);
      word_index2_q  <= word_index;
      service_time_q <= settings.feedback.service_time;
      trim_nack2_q   <= settings.feedback.trim_nack;
      // The answer of a failed QP travels in fields that it no longer needs. A probe has no PSN.
      if (expected.failure != NakNone) s2_q.value[23:0] <= expected.finished_msn;
      if (expected.failure != NakNone || (s1_q.probe && settings.receive_window.flush)) begin
        s2_q.psn <= expected.psn;
      end
    end

    if (valid_q[2]) begin
      s3_q <= s2_q;
      runs_q <= runs2_q;
      trim_nack_q <= trim_nack2_q;
      word_q <= follows_in_word ? accepted_word : word;
      word_index3_q <= word_index2_q;
      beyond_q        <= !behind && (distance_q[23:13] != '0 || distance_q[12:7] >= mpr_q);
      seen_q          <= behind || word[s2_q.psn[4:0]] == lap_q ||
                         (follows && accept && s2_q.psn == s3_q.psn);
      after_refused_q <= (refused.valid && !psn_before(s2_q.psn, refused.psn)) ||
                         (follows && refuse && !psn_before(s2_q.psn, s3_q.psn));
      length_ok_q     <= length_ok;
      reply_plane_q   <= reply_plane(reply_planes_q, s2_q.plane);
      failed_q        <= failed2_q;
      failure_q       <= failure2_q;
      earliest_q      <= !anchored_q && (!has_earliest || stashed[15]);
      stash_full_q    <= (!has_earliest ? '0 : !anchored_q && stashed[15] ? ~stashed : stashed) >=
                         16'(stash_q.max_wimm);
      stash_index_q   <= stash_index(stash_q.base, stash_q.size_log, 15'(s2_q.rqmsn));
      // Section 7.5.5.8. The lane adds the time of the reply, which leaves the service time.
      if (service_time_q && !s2_q.private_time) begin
        s3_q.echo.timestamp <= s2_q.echo.timestamp - s2_q.arrival;
        s3_q.echo.add_time  <= 1'b1;
      end
    end

    verdict_valid_o <= valid_q[3] && s3_q.held;
    // Section 7.5.3: a trimmed copy of a packet that has arrived is answered too.
    nack_valid_o <= (wanted && (s3_q.trimmed ? trim_nack_q : !s3_q.held)) ||
                    (in_play && (beyond_q ? nack_beyond_window_i
                                          : seen_q && s3_q.trimmed && trim_nack_q)) ||
                    (valid_q[3] && failed_q);
    if (valid_q[3]) begin
      verdict_o <= '{place: accept, addr: dma_addr};
      verdict_plane_o <= s3_q.plane;
      nack_plane_q <= reply_plane_q;
      commit_q <= '{
          kind: accept ? CommitData : refuse ? CommitFault : duplicate ? CommitDuplicate
                       : runs_q && s3_q.probe ? CommitProbe : CommitNothing,
          nak: nak, qp: s3_q.qp, psn: s3_q.psn, ends_message: s3_q.only || s3_q.last,
          immediate: s3_q.immediate, ar: s3_q.ar, congested: s3_q.congested,
          payload: payload_len_t'(s3_q.payload),
          options: 2'(s3_q.has_tseth) + 2'(s3_q.immediate), echo: s3_q.echo, epoch: 1'b0
      };
      reason_q <= failed_q ? NackUnexpectedEvent : beyond_q ? NackBeyondWindow
                           : !s3_q.trimmed ? NackNoPacketBuffer
                           : s3_q.last_hop ? NackTrimmedLastHop : NackTrimmed;
      udp_length_q   <= s3_q.udp_length;
      repeated_q     <= failure_q;
      finished_msn_q <= s3_q.value[23:0];
    end

    events_o <= '{
        no_qp: valid_q[3] && s3_q.known && !runs_q,
        data: accept,
        duplicate: duplicate,
        trimmed: in_play && s3_q.trimmed && !beyond_q,
        beyond_window: in_play && beyond_q,
        no_buffer: !s3_q.held && !s3_q.trimmed && (wanted || (valid_q[3] && runs_q && s3_q.probe)),
        refused: refuse || (missing && after_refused_q && !s3_q.trimmed),
        probe: valid_q[3] && runs_q && s3_q.probe && s3_q.held
    };
    if (rst_i) begin
      valid_q <= '0;
      verdict_valid_o <= '0;
      nack_valid_o <= '0;
    end
  end

  always_comb begin
    commit_o = commit_q;
    commit_o.epoch = epoch_i;
  end

  assign nack_o = '{qp: commit_q.qp, plane: nack_plane_q, psn: commit_q.psn, nak: repeated_q,
                    finished_msn: finished_msn_q, reason: reason_q, udp_length: udp_length_q,
                    echo: commit_q.echo};
  assign idle_o = valid_q == '0 && !verdict_valid_o && !nack_valid_o;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.retry, settings.send_owner, settings.send_ring_high,
      settings.send_ring_low, settings.send_queue, settings.congestion, settings.send_limits,
      settings.send_window, init_i.hold, init_i.send, init_i.cq, init_i.step, init_i.send_psn,
      init_i.send_numbers, init_i.receive_psn, init_i.receive_numbers, init_i.receive_window,
      packet_i.source, packet_i.flow_label, packet_i.source_port, progress_i.fresh,
      progress_i.plane, progress_i.entropy, expected.rqmsn, body.msn, body.beyond, tseth.reserved,
      s3_q.private_time, s3_q.arrival, probe_body.reserved0, probe_body.vendor_info,
      probe_body.reserved1, probe_body.spdcid, probe_body.dpdcid, probe_body.beyond
  };

  `MRC_ASSERT_IF(OneQpAtATime, valid_i && !BackToBack,
                 !(valid_q[1] && s1_q.qp == qp_i) && !(valid_q[2] && s2_q.qp == qp_i))
  `MRC_ASSERT_IF(OnlyAProbeIsHeldTrimmed, valid_i && packet_i.trimmed && !probe, !packet_i.held)
  `MRC_ASSERT_IF(PlacesOnlyWhatTheKeyGrants, accept && s3_q.payload != '0, granted)
endmodule
