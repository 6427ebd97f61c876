// mrc_scan_timer and its mrc_overdue_finder, with as many QPs as the largest NIC has.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_scan_timer_bench import mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*; (
  input  logic        clk_i, rst_i,
  input  int unsigned time_i,

  input  logic        clear_i, configure_i,
  input  int unsigned index_i, loss_settings_i,

  input  logic        sent_i, allocation_i, partial_i,
  input  int unsigned sent_qp_i, next_psn_i,
  output logic        room_o,

  input  logic        acked_i, calm_i,
  input  int unsigned acked_qp_i, unacked_psn_i, highest_psn_i, undone_psn_i,

  input  logic        keep_i, ready_i,
  input  int unsigned keep_qp_i,
  output logic        valid_o, idle_o, deadline_valid_o,
  output int unsigned qp_o, deadline_o
);
  settings_write_t qp_write;
  sent_write_t sent;
  acked_write_t acked;
  mrc_lane_pkg::qp_t qp;
  logic armed;

  always_comb begin
    {qp_write, sent, acked} = '0;
    qp_write.valid = clear_i || configure_i;
    qp_write.clear = clear_i;
    qp_write.index = index_i;
    qp_write.word = (QpsLossAddr - QpsAddr) / 4;
    qp_write.data = loss_settings_i;

    sent.valid = sent_i;
    sent.qp = sent_qp_i;
    sent.state.next_psn = next_psn_i;
    sent.state.partial = partial_i;

    acked.valid = acked_i;
    acked.qp = acked_qp_i;
    acked.state.unacked_psn = unacked_psn_i;
    acked.state.highest_psn = highest_psn_i;
    acked.state.undone_psn = undone_psn_i;
    acked.state.calm_sacks = calm_i ? '1 : 4'b1110;
  end

  mrc_scan_timer #(.Qps(1024)) u_scan_timer (
    .clk_i, .rst_i, .qp_write_i(qp_write), .time_i, .scan_ticks_i(16'd8),
    .activity_i(sent_i || acked_i), .sent_i(sent), .acked_i(acked),
    .watch_qp_i(sent_qp_i), .watch_i(sent_i && allocation_i), .watch_room_o(room_o),
    .keep_qp_i, .keep_i, .qp_o(qp), .qp_valid_o(valid_o), .qp_ready_i(ready_i),
    .deadline_o, .deadline_valid_o, .armed_o(armed), .idle_o
  );

  assign qp_o = qp;
endmodule
