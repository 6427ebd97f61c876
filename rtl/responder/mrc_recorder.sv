`include "mrc_assert.svh"

// Records each packet that is in memory, and tallies a QP's packets until the reorder buffer takes
// them all in one step. So the rate of a QP does not depend on how long a step takes.
//
// One packet a cycle, of any QP. Its word and its tally are written together, two cycles later. A
// tally follows its take by one cycle, and has every packet that was written up to the take.
module mrc_recorder
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*;
#(
  parameter int unsigned Qps         = 1024,
  parameter int unsigned WindowSlots = 131072
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t qp_write_i,
  input  init_t           init_i,
  input  bitmap_write_t   window_init_i,

  input  commit_t         commit_i,
  input  plane_t          plane_i,
  input  logic            valid_i,

  output arrivals_write_t recorded_o,
  output qp_t             wake_qp_o,  // It has a tally, or will in two cycles.
  output logic            wake_o,

  input  logic            take_i,
  input  qp_t             take_qp_i,
  output tally_t          tally_o,
  output cause_t          cause_o,  // After an empty tally, that of the one before.

  output logic            idle_o
);
  // How well a packet would serve as the one that a SACK describes.
  typedef enum logic [1:0] {Quiet, Asking, Marked} rank_e;

  // A tally is open while its parity differs from the one that was last taken.
  typedef struct packed {tally_t tally; rank_e rank; logic parity;} entry_t;

  commit_t s1_q;
  plane_t plane_q;
  qp_t qp2_q, taken_qp_q;
  logic [2:1] valid_q, woke_q;
  logic taking_q;
  qp_settings_t settings;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Enables(qp_words(QpsReceiveWindowAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(valid_i), .read_index_i(commit_i.qp), .entry_o(settings)
  );

  // ---- The bitmaps ----

  span_t span;
  word_index_t word_index, word_index_q;
  arrivals_t word;
  bit_index_t bit_q;
  logic lap_q, ends_message_q, flagged_q;

  assign span = '{base: settings.receive_window.base, size_log: settings.receive_window.size_log};
  assign word_index = span_word(span, window_index_t'(s1_q.psn));

  mrc_table #(.data_t(arrivals_t), .index_t(word_index_t), .Depth(WindowSlots / 32)) u_words (
    .clk_i, .write_i(recorded_o.valid), .write_index_i(recorded_o.index),
    .write_data_i(recorded_o.word), .read_i(valid_q[1]), .read_index_i(word_index), .data_o(word)
  );

  always_comb begin
    recorded_o = '{valid: valid_q[2], index: word_index_q, word: word};
    recorded_o.word.committed[bit_q] = lap_q;
    recorded_o.word.ends_message[bit_q] = ends_message_q;
    recorded_o.word.flagged[bit_q] = flagged_q;
    if (window_init_i.valid) begin
      recorded_o.valid = 1'b1;
      recorded_o.index = window_init_i.index;
      recorded_o.word.committed = window_init_i.word;
    end
  end

  // ---- The tallies. Each table has a copy for the packets, and one for the takes ----

  localparam int unsigned Adding = 0, Taking = 1;

  entry_t entries[2], own_q, old, next;
  cause_t cause_q;
  logic [1:0] taken;
  logic open, outranks;

  for (genvar i = Adding; i <= Taking; i++) begin : gen_copy
    logic read;
    qp_t qp;

    assign read = i == Adding ? valid_q[1] : take_i;
    assign qp = i == Adding ? s1_q.qp : take_qp_i;

    mrc_table #(.data_t(entry_t), .index_t(qp_t), .Depth(Qps)) u_tallies (
      .clk_i, .write_i(valid_q[2] || init_i.receive),
      .write_index_i(init_i.receive ? init_i.index : qp2_q), .write_data_i(next),
      .read_i(read), .read_index_i(qp), .data_o(entries[i])
    );

    mrc_table #(.data_t(logic), .index_t(qp_t), .Depth(Qps)) u_taken (
      .clk_i, .write_i(taking_q || init_i.receive),
      .write_index_i(init_i.receive ? init_i.index : taken_qp_q),
      .write_data_i(entries[Taking].parity && !init_i.receive),
      .read_i(read), .read_index_i(qp), .data_o(taken[i])
    );
  end

  mrc_table #(.data_t(cause_t), .index_t(qp_t), .Depth(Qps)) u_causes (
    .clk_i, .write_i(valid_q[2] && outranks), .write_index_i(qp2_q), .write_data_i(cause_q),
    .read_i(take_i), .read_index_i(take_qp_i), .data_o(cause_o)
  );

  assign old = entries[Adding];
  assign open = old.parity != taken[Adding] && !(taking_q && taken_qp_q == qp2_q);
  assign outranks = !open || own_q.rank >= old.rank;

  always_comb begin
    next = own_q;
    if (open) begin
      next.tally.packets = old.tally.packets + 1'b1;
      next.tally.volume = old.tally.volume + own_q.tally.volume;
      next.tally.nominal = old.tally.nominal + own_q.tally.nominal;
      if (near_before(old.tally.lowest, own_q.tally.lowest)) next.tally.lowest = old.tally.lowest;
      if (near_before(own_q.tally.highest, old.tally.highest)) begin
        next.tally.highest = old.tally.highest;
      end
    end
    if (!outranks) next.rank = old.rank;
    next.tally.asks = next.rank != Quiet;
    next.parity = !init_i.receive && old.parity == open;
  end

  always_comb begin
    tally_o = entries[Taking].tally;
    if (entries[Taking].parity == taken[Taking]) begin
      tally_o.packets = '0;
      tally_o.volume = '0;
      tally_o.nominal = '0;
      tally_o.asks = 1'b0;
    end
  end

  // A lone packet wakes its QP at once. In a stream, only a packet that opens a tally does.
  assign wake_o = valid_q[2] ? !woke_q[2] && !open : valid_i;
  assign wake_qp_o = valid_q[2] ? qp2_q : commit_i.qp;

  always_ff @(posedge clk_i) begin
    valid_q  <= {valid_q[1] && settings.receive_window.enable, valid_i};
    woke_q   <= {woke_q[1], valid_i && !valid_q[2]};
    taking_q <= take_i;
    if (take_i) taken_qp_q <= take_qp_i;

    if (valid_i) begin
      s1_q    <= commit_i;
      plane_q <= plane_i;
    end

    if (valid_q[1]) begin
      qp2_q          <= s1_q.qp;
      word_index_q   <= word_index;
      bit_q          <= bit_index_t'(s1_q.psn);
      lap_q          <= span_lap(span.size_log, s1_q.psn);
      ends_message_q <= s1_q.ends_message;
      flagged_q      <= s1_q.ends_message ? s1_q.immediate : s1_q.ar;
      cause_q <= '{psn: s1_q.psn, plane: plane_q, congested: s1_q.congested, echo: s1_q.echo};
      own_q <= '{
          tally: '{packets: 1, volume: window_bytes_t'(sack_volume(s1_q.payload)),
                   nominal: window_bytes_t'(nominal_size(s1_q.payload, s1_q.options)),
                   lowest: near_t'(s1_q.psn), highest: near_t'(s1_q.psn), asks: 1'b0},
          rank: s1_q.congested ? Marked : s1_q.ar || s1_q.echo.rtx ? Asking : Quiet, parity: 1'b0
      };
    end

    if (rst_i) begin
      valid_q  <= '0;
      taking_q <= 1'b0;
    end
  end

  assign idle_o = valid_q == '0 && !taking_q;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.stash, settings.receive_owner, settings.retry,
      settings.send_owner, settings.send_ring_high, settings.send_ring_low, settings.send_queue,
      settings.congestion, settings.send_limits, settings.send_window, init_i.hold, init_i.send,
      init_i.cq, init_i.step, init_i.send_psn, init_i.send_numbers, init_i.receive_psn,
      init_i.receive_numbers, init_i.receive_window, s1_q.kind, s1_q.nak, s1_q.epoch, old.tally.asks
  };

  `MRC_ASSERT_IF(RecordsOnlyData, valid_i, commit_i.kind == CommitData)
  `MRC_ASSERT_IF(CommitsOnce, valid_q[2], word.committed[bit_q] != lap_q)
  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.receive, !valid_q[2] && !taking_q)
endmodule
