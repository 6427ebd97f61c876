`include "proof.svh"
`define TURNS dut.u_turns.u_in_turn

// The segmenter lets a QP keep its turn for a few packets, ahead of its work queue. Whatever its
// tables hold, that delays the head of the queue only so long.
module turns_proof import mrc_regs_pkg::*, mrc_requester_pkg::*; (
  input logic   clk_i,
  input fetch_t loaded_i,
  input logic   loaded_valid_i, allocation_room_i, job_ready_i
);
  localparam int unsigned Qps = 2, FurtherPackets = 3;

  `RESET_FIRST

  logic [3:0] overtaken_q;

  mrc_segmenter #(.Qps(Qps), .CacheEntries(32), .BackToBack(1'b0), .StaggerEnds(1'b0)) dut (
    .*, .qp_write_i('0), .init_i('0), .epoch_i(1'b0), .time_i('0), .link_up_i('1), .summary_i('0),
    .acked_i('0), .acked_wake_i(1'b0), .completed_i('0), .completed_wake_i(1'b0),
    .cwnd_i('0), .cwnd_wake_i(1'b0), .overload_i('0), .paths_i('0),
    .loaded_room_o(), .acked_room_o(), .completed_room_o(), .cwnd_room_o(), .sent_o(),
    .allocation_o(), .job_o(), .job_valid_o(), .idle_o()
  );

  always_ff @(posedge clk_i) begin
    if (dut.admit) overtaken_q <= dut.u_turns.u_queue.ready_i ? '0 : overtaken_q + 1'b1;
    if (rst_i) overtaken_q <= '0;
  end

  `CLAIM(EveryTurnEnds, 1'b1, overtaken_q <= Qps * FurtherPackets)

  `COVER(KeepsAWholeTurn, overtaken_q == FurtherPackets && dut.u_turns.woken_valid)

  localparam int unsigned BitsBelowOffset = 65;  // In the segmenter's state_t.

  logic [Qps-1:0][1:0] left;  // Of each QP's turn.

  for (genvar i = 0; i < Qps; i++) begin : gen_qp
    logic [4:1] in_stage;
    logic [1:0] waits, place;
    offset_t offset;
    window_settings_t window;

    assign in_stage =
        dut.valid_q & {dut.s4_q.qp == i, dut.s3_q.qp == i, dut.s2_q.qp == i, dut.qp1_q == i};
    assign waits = {`TURNS.count > 1 && `FIFO_ENTRY(`TURNS.u_fifo, 1) == i,
                    `TURNS.count > 0 && `FIFO_ENTRY(`TURNS.u_fifo, 0) == i};
    assign offset = dut.u_state.gen_shallow.memory[i] >> BitsBelowOffset;
    assign window = dut.u_settings.gen_word[0].gen_kept.u_table.gen_shallow.memory[i];
    assign place = 2'(offset >> window.mtu_log) + in_stage[4];
    assign left[i] = waits != '0 ? -place : in_stage[3:1] != '0 ? ~place : '0;

    `LEMMA(InOnePlace, 1'b1, $countones(in_stage) <= 1 && $countones({waits, in_stage[3:1]}) <= 1 &&
                             (waits == '0 || place != '0))
  end

  `FIFO_LEMMA(Turns, `TURNS.u_fifo)
  `LEMMA(KnownQps, 1'b1, `TURNS.count == $countones({gen_qp[0].waits, gen_qp[1].waits}) &&
                         dut.valid_q == (gen_qp[0].in_stage | gen_qp[1].in_stage))
  `LEMMA(TurnsRunOut, 1'b1, 5'(overtaken_q) + 5'(left[0]) + 5'(left[1]) <= Qps * FurtherPackets)
endmodule
