`include "proof.svh"

// A QP that has been woken is served, after at most as many turns as there are other QPs.
module work_queue_proof import mrc_lane_pkg::*, mrc_core_pkg::*; (
  input logic       clk_i,
  input logic [1:0] wake_index_i[2], again_index_i,
  input logic [1:0] wake_i,
  input logic       again_i, ready_i
);
  localparam int unsigned Entries = 4;

  `RESET_FIRST
  `ANY_CONSTANT(logic [1:0], watched)

  logic [2:0] cleared_q, overtaken_q;
  logic [1:0] room;
  logic running, valid, settled, woken, served, owed_q, queued_q, again_q;
  qp_t index, wake_index[2];

  assign running = cleared_q >= Entries;
  assign wake_index = '{qp_t'(wake_index_i[0]), qp_t'(wake_index_i[1])};

  mrc_work_queue #(.Entries(Entries), .Sources(2), .Merges(1'b1)) dut (
    .clk_i, .rst_i, .clear_i('{valid: !running, clear: 1'b1, index: cleared_q, default: '0}),
    .wake_index_i(wake_index), .wake_i, .wake_room_o(room),
    .again_index_i(qp_t'(again_index_i)), .again_i,
    .index_o(index), .valid_o(valid), .ready_i, .count_o(), .settled_o(settled)
  );

  assign woken = (wake_i[0] && wake_index_i[0] == watched) ||
                 (again_i && again_index_i == watched) ||
                 (wake_i[1] && wake_index_i[1] == watched);
  assign served = valid && ready_i && index == watched;

  always_ff @(posedge clk_i) begin
    if (!running) cleared_q <= cleared_q + 1'b1;
    owed_q <= (owed_q && !served) || woken;
    // The engine's own wake is in the queue two cycles later, and a source's once all have settled.
    again_q <= again_i && again_index_i == watched;
    queued_q <= !served && (queued_q || again_q || (owed_q && settled));
    overtaken_q <= queued_q && !served ? overtaken_q + (valid && ready_i) : '0;
    if (rst_i) {cleared_q, owed_q, again_q, queued_q, overtaken_q} <= '0;
  end

  `ASSUME((running && !rst_i) || (wake_i == '0 && !again_i))
  `ASSUME((wake_i & ~room) == '0)

  `CLAIM(LosesNoWake, queued_q, valid)
  `CLAIM(StarvesNoQp, 1'b1, overtaken_q < Entries)

  `COVER(WaitsForAllTheOthers, overtaken_q == Entries - 1 && served)
  `COVER(WokenWhileServed, served && woken)

  logic [1:0][15:0] waits;
  logic [Entries-1:0][Entries-1:0] holds;  // For each index, its places in the queue.
  logic [Entries-1:0] marked;

  for (genvar source = 0; source < 2; source++) begin : gen_source
    for (genvar i = 0; i < 16; i++) begin : gen_place
      assign waits[source][i] = i < dut.gen_source[source].u_wakes.count &&
                                `FIFO_ENTRY(dut.gen_source[source].u_wakes.u_fifo, i) == watched;
    end
    `FIFO_LEMMA(Wakes, dut.gen_source[source].u_wakes.u_fifo)
    `LEMMA(KnowsItsLatest, dut.gen_source[source].u_wakes.count != 0,
           waits[source][dut.gen_source[source].u_wakes.count-1] ==
           (dut.gen_source[source].latest_q == watched))
    `LEMMA(WakesFit, 1'b1, dut.gen_source[source].u_wakes.count <= (running ? 9 : 0))
  end

  for (genvar i = 0; i < Entries; i++) begin : gen_index
    logic [2:0] entry;
    assign entry = `FIFO_ENTRY(dut.u_queue, i);
    for (genvar j = 0; j < Entries; j++) assign holds[j][i] = i < dut.count_o && entry[2:1] == j;
    assign marked[i] = dut.pushed[i] != dut.popped[i];

    `LEMMA(HasItsParity, i < dut.count_o, entry[0] == dut.pushed[entry[2:1]])
    `LEMMA(QueuedOnceIfMarked, i < cleared_q,
           marked[i] == (holds[i] != '0) && (holds[i] & (holds[i] - 1'b1)) == '0)
  end

  `FIFO_LEMMA(Queue, dut.u_queue)
  `LEMMA(QuietWhileClearing, !running, !valid && settled && !owed_q && !queued_q && !again_q)
  `LEMMA(WakeIsSomewhere, owed_q,
         waits != '0 || (dut.woken_valid_q && dut.woken_q == watched) || marked[watched])
  `LEMMA(MovesUp, queued_q, (holds[watched] & (4'hF >> overtaken_q)) != '0)
endmodule
