// Keeps one QP's troubles from the other QPs that share its health entry.
//
// A QP whose far end has gone loses every packet and every probe, on paths that work. So once a QP
// has reported a loss and heard nothing since, it carries no rounds of probes, and after three
// losses it is no longer believed. That holds only while another QP of the entry has had a SACK in
// the last eight probe intervals: when all are silent, the paths are to blame.
//
// It follows the monitor's item through its three cycles, and answers in the last. So it sees only
// the SACKs that the monitor takes: the answers to probes, the marks, and one in four of the rest.
module mrc_qp_silence import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_path_pkg::*; #(
  parameter int unsigned Qps     = 1024,
  parameter int unsigned UnitLog = 6  // It tells the time in this power of two ticks.
) (
  input  logic          clk_i,
  input  timestamp_t    time_i,

  input  logic          joins_i,
  input  logic          fresh_i,
  input  qp_t           joining_qp_i,
  input  health_entry_t joined_entry_i,

  // The QP and its entry stand from the first cycle, and the rest in the third.
  input  logic [3:1]    cycle_i,
  input  qp_t           qp_i,
  input  health_entry_t entry_i,
  input  timestamp_t    probe_ticks_i,
  input  logic          sack_i,
  input  logic          loss_i,

  output logic          ignores_loss_o,
  output logic          carries_no_probes_o
);
  localparam int unsigned IntervalsLog = 3;

  typedef logic [$bits(timestamp_t)-UnitLog-1:0] coarse_time_t;
  typedef logic [$clog2(Qps)-1:0] short_qp_t;
  typedef struct packed {short_qp_t qp; coarse_time_t at;} last_sack_t;
  typedef logic [1:0] losses_t;  // Since the QP's last SACK.

  last_sack_t last_sack, new_last_sack;
  losses_t losses, losses_q;
  coarse_time_t now, age_q;
  logic another_q, others_are_heard;

  assign now = coarse_time_t'(time_i >> UnitLog);
  assign new_last_sack = '{qp: short_qp_t'(joins_i ? joining_qp_i : qp_i), at: now};

  // An item that meets a join is not recorded, which the next one makes good.
  mrc_table #(
    .data_t(last_sack_t), .index_t(health_entry_t), .Depth(Qps), .Forward(1'b0)
  ) u_last_sacks (
    .clk_i, .write_i(joins_i ? fresh_i : cycle_i[3] && sack_i),
    .write_index_i(joins_i ? joined_entry_i : entry_i), .write_data_i(new_last_sack),
    .read_i(cycle_i[1]), .read_index_i(entry_i), .data_o(last_sack)
  );

  mrc_table #(.data_t(losses_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_losses (
    .clk_i, .write_i(joins_i || (cycle_i[3] && (sack_i || (loss_i && losses_q != '1)))),
    .write_index_i(joins_i ? joining_qp_i : qp_i),
    .write_data_i(joins_i || sack_i ? '0 : losses_q + 1'b1),
    .read_i(cycle_i[1]), .read_index_i(qp_i), .data_o(losses)
  );

  always_ff @(posedge clk_i) begin
    if (cycle_i[2]) begin
      age_q <= now - last_sack.at;
      another_q <= last_sack.qp != short_qp_t'(qp_i);
      losses_q <= losses;
    end
  end

  // However long the interval, half of the clock's range is not recent.
  assign others_are_heard = another_q && !age_q[$bits(age_q)-1] &&
                            timestamp_t'(age_q) <= probe_ticks_i >> (UnitLog - IntervalsLog);
  assign ignores_loss_o = others_are_heard && losses_q == '1;
  assign carries_no_probes_o = others_are_heard && losses_q != '0;
endmodule
