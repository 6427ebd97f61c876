`include "proof.svh"

// Packets and takes of any QPs come in any cycles. One QP's packets are counted in and out.
module recorder_proof
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*;
(
  input logic    clk_i,
  input commit_t commit_i,
  input qp_t     take_qp_i,
  input logic    valid_i, take_i
);
  localparam int unsigned Qps = 32;

  `RESET_FIRST

  logic [1:0] step_q;
  logic running, written;
  logic [2:1] taking_q;
  packet_count_t untaken_q, due_q;
  arrivals_write_t recorded;
  tally_t tally;

  assign running = step_q == 2'd2;

  mrc_recorder #(.Qps(Qps), .WindowSlots(128)) dut (
    .clk_i, .rst_i, .qp_write_i('0), .init_i('{receive: !rst_i && step_q == '0, default: '0}),
    .window_init_i('0), .commit_i, .plane_i('0), .valid_i, .recorded_o(recorded), .wake_qp_o(),
    .wake_o(), .take_i, .take_qp_i, .tally_o(tally), .cause_o(), .idle_o()
  );

  assign written = recorded.valid && dut.qp2_q == '0;

  always_ff @(posedge clk_i) begin
    if (!running) step_q <= step_q + 1'b1;
    taking_q <= {taking_q[1], take_i && take_qp_i == '0};
    due_q <= untaken_q + packet_count_t'(written);
    untaken_q <= take_i && take_qp_i == '0 ? '0 : untaken_q + packet_count_t'(written);
    if (rst_i) {step_q, taking_q, untaken_q} <= '0;
  end

  `ASSUME(commit_i.qp < Qps && take_qp_i < Qps && (running || !(valid_i || take_i)))
  // What the window and the reorder buffer see to.
  `ASSUME(!untaken_q[12])
  `ASSUME(!(take_i && take_qp_i == '0) || taking_q == '0)

  `CLAIM(TakesEachPacketOnce, taking_q[1], tally.packets == due_q)

  logic [$bits(tally_t)+2:0] entry;  // With a rank and a parity.
  tally_t stored;
  logic open;

  assign entry = dut.gen_copy[0].u_tallies.gen_deep.u_ram.memory[0];
  assign stored = entry[$bits(entry)-1-:$bits(tally_t)];
  assign open = entry[0] != dut.gen_copy[0].u_taken.gen_deep.u_ram.memory[0];

  `LEMMA(QuietWhileLoading, !running, step_q != '1 && dut.valid_q == '0 && !dut.taking_q &&
                                      taking_q == '0 && untaken_q == '0)
  `LEMMA(KnownQps, 1'b1, (!dut.valid_q[1] || dut.s1_q.qp < Qps) &&
         (!dut.valid_q[2] || dut.qp2_q < Qps) && (!dut.taking_q || dut.taken_qp_q < Qps))
  `LEMMA(CopiesAgree, step_q != '0,
         entry == dut.gen_copy[1].u_tallies.gen_deep.u_ram.memory[0] &&
         dut.gen_copy[0].u_taken.gen_deep.u_ram.memory[0] ==
             dut.gen_copy[1].u_taken.gen_deep.u_ram.memory[0])
  `LEMMA(TableHoldsTheRest, step_q != '0 && !taking_q[1], untaken_q == (open ? stored.packets : '0))

  `COVER(TakesSeveralAsAnotherComes, taking_q[1] && tally.packets > 1 && written)
endmodule
