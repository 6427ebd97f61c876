`include "mrc_assert.svh"

// Decides which arrivals draw a SACK (section 7.5.2) and which 64 PSNs it reports (section
// 7.5.2.2). One arrival a cycle, those of one QP at least five cycles apart; the SACK follows in
// seven.
//
// Behind a recorder, an arrival of data is a tally of any number of packets, and its SACK leaves
// only if the pacer lets it. Otherwise the SACK is owed, and falls due again at the next arrival.
module mrc_sack_generator
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*;
#(
  parameter int unsigned Qps         = 1024,
  parameter int unsigned WindowSlots = 131072,
  parameter bit          Recorder    = 1'b0
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t qp_write_i,
  input  init_t           init_i,
  input  bitmap_write_t   committed_i,

  input  arrival_t        arrival_i,
  input  logic            arrival_valid_i,

  output sack_request_t   request_o,
  input  logic            may_send_i,

  output reply_t          sack_o,
  output logic            sack_valid_o,

  output logic            idle_o
);
  localparam near_t SackBits = 64;

  typedef struct packed {
    near_t       max_rcv_psn;
    near_t       lowest_unsacked_psn;
    logic [23:0] trigger_count;
    logic [31:0] rcvd_bytes;
    logic        owes;
  } state_t;

  arrival_t s1_q, s2_q, s3_q, s4_q, s5_q, s6_q;
  logic [6:1] valid_q;
  qp_settings_t settings;
  state_t state, next;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Words(qp_words(QpsFeedbackAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i),
    .read_i(arrival_valid_i), .read_index_i(arrival_i.commit.qp), .entry_o(settings)
  );

  mrc_table #(.data_t(state_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_state (
    .clk_i, .write_i(init_i.receive || valid_q[4]),
    .write_index_i(init_i.receive ? init_i.index : s4_q.commit.qp), .write_data_i(next),
    .read_i(arrival_valid_i), .read_index_i(arrival_i.commit.qp), .data_o(state)
  );

  // ---- Stages 1 to 4: the triggers. Here the PSNs of a state_t count from the cumulative PSN ----

  state_t state2_q, state3_q, state4_q;
  window_bytes_t volume_q, nominal_q;
  logic [25:0] trigger_count;
  psn_t offset2_q;
  logic [15:0] offset3_q, offset4_q, offset5_q, offset6_q;
  logic [23:0] threshold_q;
  near_t base_q, base5_q, base6_q, cack1, cack4;
  near_t lowest2_q, lowest3_q, lowest, highest2_q, highest, reach;
  logic fires3_q, fires4_q, data0, data2, brings2, brings3_q, paced, merged2, merged3_q;

  assign cack1 = near_t'(s1_q.cack_psn);
  assign cack4 = near_t'(s4_q.cack_psn);
  assign data0 = arrival_i.commit.kind == CommitData;
  assign data2 = s2_q.commit.kind == CommitData;
  assign brings2 = data2 && (!Recorder || s2_q.tally.packets != '0);
  assign highest = Recorder ? highest2_q : near_t'(offset2_q);
  assign lowest = Recorder ? lowest3_q : near_t'(offset3_q);
  assign trigger_count = 26'(state.trigger_count) + 26'(volume_q);

  // A SACK names only one packet. If it stands for more, the others must be in its bitmap, which
  // then reaches down to the lowest of them, or up to and including the highest.
  assign merged2 = Recorder && data2 && (s2_q.tally.packets >> 1 != '0 || state2_q.owes);
  assign reach = SackBits - near_t'(merged3_q);

  assign paced = Recorder && s3_q.commit.kind == CommitData;
  assign request_o = '{valid: valid_q[3] && paced && fires3_q && !s3_q.midway, qp: s3_q.commit.qp,
                       plane: s3_q.plane, marked: s3_q.commit.congested,
                       waited: state3_q.owes && !brings3_q};

  always_comb begin
    next = state4_q;
    next.max_rcv_psn = cack4 + state4_q.max_rcv_psn;
    next.lowest_unsacked_psn = cack4 +
                               (fires4_q ? base_q + SackBits : state4_q.lowest_unsacked_psn);
    if (fires4_q) next.trigger_count = '0;
    if (init_i.receive) begin
      next = '0;
      next.max_rcv_psn = near_t'(init_i.receive_psn) - 1'b1;
      next.lowest_unsacked_psn = next.max_rcv_psn;
    end
  end

  // ---- Stages 5 and 6: the bitmap, from three copies, to read all that it straddles ----

  logic [12:0] base_psn_q;
  bitmap_word_t words[3];
  logic [2:0] laps_q;
  logic [4:0] shift_q;
  logic [23:0] rcvd5_q, rcvd6_q;

  for (genvar i = 0; i < 3; i++) begin : gen_word
    psn_t psn;
    assign psn = psn_t'(13'(base_psn_q + 13'(32 * i)));

    mrc_table #(.index_t(word_index_t), .Depth(WindowSlots / 32)) u_committed (
      .clk_i, .write_i(committed_i.valid), .write_index_i(committed_i.index),
      .write_data_i(committed_i.word),
      .read_i(valid_q[5]), .read_index_i(span_word(s5_q.span, window_index_t'(psn))),
      .data_o(words[i])
    );

    always_ff @(posedge clk_i) if (valid_q[5]) laps_q[i] <= span_lap(s5_q.span.size_log, psn);
  end

  qp_settings_t terms;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Enables(qp_words(QpsTermsAddr, 1))
  ) u_terms (
    .clk_i, .write_i(qp_write_i), .read_i(valid_q[6]), .read_index_i(s6_q.commit.qp),
    .entry_o(terms)
  );

  arrival_t s7_q;
  logic [15:0] offset7_q;
  near_t base7_q;
  logic [23:0] rcvd7_q;
  logic [66:0] bitmap_q;
  logic [1:0] fine_shift_q;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[5], valid_q[4] && fires4_q, valid_q[3:1], arrival_valid_i};

    if (arrival_valid_i) begin
      s1_q <= arrival_i;
      if (Recorder) begin
        volume_q  <= arrival_i.tally.volume;
        nominal_q <= arrival_i.tally.nominal;
      end else begin
        volume_q  <= data0 ? window_bytes_t'(sack_volume(arrival_i.commit.payload)) : '0;
        nominal_q <= data0 ? window_bytes_t'(nominal_size(arrival_i.commit.payload,
                                                          arrival_i.commit.options)) : '0;
      end
    end

    if (valid_q[1]) begin
      s2_q <= s1_q;
      state2_q <= '{
          max_rcv_psn: state.max_rcv_psn - cack1,
          lowest_unsacked_psn: state.lowest_unsacked_psn - cack1,
          trigger_count: 24'(trigger_count),
          rcvd_bytes: state.rcvd_bytes + 32'(nominal_q),
          owes: Recorder && (state.owes || trigger_count[25:24] != '0)
      };
      lowest2_q   <= s1_q.tally.lowest - cack1;
      highest2_q  <= s1_q.tally.highest - cack1;
      offset2_q   <= s1_q.commit.psn - s1_q.cack_psn;
      threshold_q <= settings.feedback.sack_bytes;
    end

    if (valid_q[2]) begin
      s3_q <= s2_q;
      state3_q <= state2_q;
      offset3_q <= s2_q.commit.kind == CommitProbe ? 16'(s2_q.commit.psn) : 16'(offset2_q);
      lowest3_q <= lowest2_q;
      brings3_q <= brings2;
      merged3_q <= merged2;
      if (brings2 && highest > state2_q.max_rcv_psn) state3_q.max_rcv_psn <= highest;
      if (merged2 && brings2 && lowest2_q < state2_q.lowest_unsacked_psn) begin
        state3_q.lowest_unsacked_psn <= lowest2_q;
      end
      if (state2_q.lowest_unsacked_psn < 0 || (merged2 && brings2 && lowest2_q < 0)) begin
        state3_q.lowest_unsacked_psn <= '0;
      end

      unique case (s2_q.commit.kind)
        // An offset that does not fit its field leaves a duplicate with only the transport ACK.
        CommitDuplicate: fires3_q <= offset2_q[23:15] inside {9'h000, 9'h1FF};
        CommitData: begin
          fires3_q <= (Recorder ? s2_q.tally.asks || state2_q.owes
                                : s2_q.commit.ar || s2_q.commit.congested ||
                                  s2_q.commit.echo.rtx) ||
                      state2_q.trigger_count > threshold_q || s2_q.passed_ar;
        end
        default: fires3_q <= 1'b1;
      endcase
    end

    if (valid_q[3]) begin
      s4_q <= s3_q;
      state4_q <= state3_q;
      offset4_q <= offset3_q;
      fires4_q <= fires3_q;
      if (paced) begin
        fires4_q <= request_o.valid && may_send_i;
        state4_q.owes <= fires3_q && !(request_o.valid && may_send_i);
      end
      if (state3_q.lowest_unsacked_psn + reach < state3_q.max_rcv_psn) begin
        base_q <= state3_q.lowest_unsacked_psn;
      end else begin
        base_q <= state3_q.max_rcv_psn > reach ? state3_q.max_rcv_psn - reach : '0;
      end
      if (brings3_q && (Recorder ? lowest > 0 : !s3_q.moved) &&
          lowest < state3_q.lowest_unsacked_psn) begin
        state4_q.lowest_unsacked_psn <= lowest;
      end
    end

    if (valid_q[4]) begin
      s5_q <= s4_q;
      offset5_q <= offset4_q;
      base5_q <= base_q;
      base_psn_q <= 13'(cack4 + base_q);
      rcvd5_q <= state4_q.rcvd_bytes[31:8] + 24'(state4_q.rcvd_bytes[7:0] != '0);
    end

    if (valid_q[5]) begin
      s6_q <= s5_q;
      offset6_q <= offset5_q;
      base6_q <= base5_q;
      rcvd6_q <= rcvd5_q;
      shift_q <= base_psn_q[4:0];
    end

    sack_valid_o <= valid_q[6];
    if (valid_q[6]) begin
      s7_q <= s6_q;
      offset7_q <= offset6_q;
      base7_q <= base6_q;
      rcvd7_q <= rcvd6_q;
      bitmap_q <= 67'({arrivals(words[2], laps_q[2]), arrivals(words[1], laps_q[1]),
                       arrivals(words[0], laps_q[0])} >> {shift_q[4:2], 2'b0});
      fine_shift_q <= shift_q[1:0];
    end
    if (rst_i) begin
      valid_q <= '0;
      sack_valid_o <= '0;
    end
  end

  sack_body_t body;
  logic probe;

  assign probe = s7_q.commit.kind == CommitProbe;

  always_comb begin
    body = '0;
    body.m = s7_q.commit.congested ? MarkCongested : MarkNone;
    body.pr = probe;
    body.ack_psn_offset = offset7_q;
    body.entropy = s7_q.commit.echo.entropy;
    body.cack_psn = s7_q.cack_psn;
    body.sack_offset = 16'(base7_q[12:0]);
    // The cumulative PSN's own slot may already serve the far end of the window.
    body.bitmap = 64'(bitmap_q >> fine_shift_q) | 64'(base7_q == '0);
    body.tx_timestamp = s7_q.commit.echo.timestamp;
    body.ooo_count = 15'(s7_q.ooo_count);
    body.rcvd_bytes = rcvd7_q;
    body.mpr = 8'(terms.terms.mpr);
    body.restore_cwnd = terms.terms.restore;
    body.rcv_cwnd_pen = terms.terms.penalty;
  end

  assign sack_o = '{
      plane: s7_q.plane,
      control: '{qp: s7_q.commit.qp, opcode: OpSack, rtx: s7_q.commit.echo.rtx,
                 psn: probe ? '0 : s7_q.cack_psn, add_time: s7_q.commit.echo.add_time,
                 body: body, default: '0}
  };

  assign idle_o = valid_q == '0 && !sack_valid_o;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.stash, settings.receive_owner, settings.receive_window,
      settings.retry, settings.send_owner, settings.send_ring_high, settings.send_ring_low,
      settings.send_queue, settings.congestion, settings.send_limits, settings.send_window,
      terms.health, terms.loss, terms.segment, terms.container, terms.peer_address,
      terms.usid_groups, terms.entropy, terms.paths, terms.peer_qp, terms.local_qp, terms.feedback,
      terms.stash, terms.receive_owner, terms.receive_window, terms.retry, terms.send_owner,
      terms.send_ring_high, terms.send_ring_low, terms.send_queue, terms.congestion,
      terms.send_limits, terms.send_window, init_i.hold, init_i.send, init_i.cq, init_i.step,
      init_i.send_psn, init_i.send_numbers, init_i.receive_numbers, init_i.receive_window,
      s7_q.span, s7_q.moved, s7_q.passed_ar, s7_q.tally, s7_q.midway
  };

  `MRC_ASSERT_IF(OneQpAtATime, arrival_valid_i,
                 !(valid_q[1] && s1_q.commit.qp == arrival_i.commit.qp) &&
                 !(valid_q[2] && s2_q.commit.qp == arrival_i.commit.qp) &&
                 !(valid_q[3] && s3_q.commit.qp == arrival_i.commit.qp) &&
                 !(valid_q[4] && s4_q.commit.qp == arrival_i.commit.qp))
  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.receive, !valid_q[4])
endmodule
