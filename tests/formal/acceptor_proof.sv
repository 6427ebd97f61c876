`include "proof.svh"

// Any packet may arrive for a QP with a window of 128, of which one slot, chosen freely, is
// watched. The reorder buffer's part is played freely too, within what reorder_buffer_proof shows
// of it.
module acceptor_proof
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*;
#(
  parameter bit BackToBack = 1'b0
) (
  input logic       clk_i,
  input rx_packet_t packet_i,
  input logic [4:0] moved_i,
  input msn_t       rqmsn_i,
  input logic       known_i, may_write_i, anchored_i, valid_i, reports_i
);
  localparam int unsigned LoadSteps = 5;

  `RESET_FIRST
  `ANY_CONSTANT(psn_t, first_psn)
  `ANY_CONSTANT(logic [6:0], slot)

  logic [2:0] step_q;
  logic running, verdict_valid, places, passes, placed_q;
  logic [6:0] ahead;
  psn_t head, head_q, awaited;
  init_t init;
  bitmap_write_t window_init;
  rx_verdict_t verdict;
  commit_t commit;

  assign running = step_q > LoadSteps;
  always_comb begin
    init = '{hold: !running, receive: !rst_i && step_q < 4, step: 7'(step_q), default: '0};
    {init.receive_psn, init.receive_window.enable} = {first_psn, 1'b1};
  end

  mrc_window_init u_window_init (.clk_i, .init_i(init), .write_o(window_init));

  mrc_acceptor #(
    .Qps(32), .Keys(32), .WindowSlots(1024), .DmaAddrWidth(32), .BackToBack(BackToBack)
  ) dut (
    .clk_i, .rst_i, .qp_write_i('0), .key_write_i('0), .init_i(init), .window_init_i(window_init),
    .epoch_i(1'b0), .nack_beyond_window_i(1'b0),
    .packet_i, .qp_i('0), .plane_i('0), .entropy_i('0), .known_i, .may_write_i, .valid_i,
    .progress_i('{valid: !running || reports_i, state: '{head, '0, '0, anchored_i, rqmsn_i, NakNone},
                  default: '0}),
    .verdict_o(verdict), .commit_o(commit), .verdict_plane_o(), .verdict_valid_o(verdict_valid),
    .stash_o(), .nack_o(), .nack_valid_o(), .events_o(), .idle_o()
  );

  assign head = running ? head_q + psn_t'(moved_i) + 1'b1 : first_psn;
  assign ahead = slot - head_q[6:0];
  assign awaited = head_q + psn_t'(ahead);
  assign passes = running && reports_i && 7'(moved_i) >= ahead;
  assign places = verdict_valid && verdict.place && commit.psn[6:0] == slot;

  // The key check's answer, and what the packet was, in step with the verdict.
  typedef struct packed {logic [15:0] length; logic writes, whole;} packet_t;
  packet_t [4:1] packet_q;
  logic granted_q;
  dma_addr_t granted_addr_q;

  always_ff @(posedge clk_i) begin
    if (!running) step_q <= step_q + 1'b1;
    if (!running || reports_i) head_q <= head;
    placed_q <= (placed_q && !passes) || places;
    packet_q <= {packet_q[3:1], packet_i.payload_length, is_write(packet_i.bth.opcode),
                 known_i && may_write_i && packet_i.held && !packet_i.trimmed};
    {granted_q, granted_addr_q} <= {dut.u_key.granted_o, dut.u_key.dma_addr_o};
    if (rst_i) {step_q, placed_q} <= '0;
  end

  // The RTL's own assertions demand these two of its neighbours.
  `ASSUME(!valid_i || (running && (BackToBack || dut.valid_q[2:1] == '0)))
  `ASSUME(!(packet_i.trimmed && packet_i.held) || packet_i.bth.opcode == OpProbe)
  `ASSUME(!passes || placed_q)
  `ASSUME(dut.settings.receive_window.base == '0 && dut.settings.receive_window.size_log == '0 &&
          dut.settings.receive_window.mpr == 6'd1 && dut.settings.receive_window.mtu_log <= 3'd4)

  `CLAIM(PlacesEachPsnOnce, places, !placed_q && commit.psn == awaited)
  `CLAIM(CommitsWhatItPlaces, verdict_valid, verdict.place == (commit.kind == CommitData))
  `CLAIM(PlacesOnlyWholeWrites, verdict_valid && verdict.place,
         packet_q[4].writes && packet_q[4].whole)
  `CLAIM(PlacesOnlyWhatIsGranted, verdict_valid && verdict.place && packet_q[4].length != '0,
         granted_q && verdict.addr == granted_addr_q && packet_q[4].length <= 16'd4096)

  logic [1:0] own_step;
  assign own_step = slot[6:5] - first_psn[6:5];

  `LEMMA(QuietWhileLoading, !running, dut.valid_q == '0 && !verdict_valid && !placed_q &&
                                      (step_q == '0 || head_q == first_psn))
  `LEMMA(TableHoldsTheHead, step_q != '0, dut.u_expected.gen_deep.u_ram.memory[0].psn == head_q)
  `LEMMA(BitmapHoldsPlacement, step_q > 3'(own_step) + 3'd1,
         (dut.u_accepted.gen_deep.u_ram.memory[slot[6:5]][slot[4:0]] == awaited[7]) ==
             (placed_q || places))

  `COVER(PlacesAcrossThePsnWrap, places && commit.psn < head_q && packet_q[4].length != '0)
  `COVER(SeesADuplicate, verdict_valid && commit.kind == CommitDuplicate && placed_q &&
                         commit.psn == awaited)
endmodule
