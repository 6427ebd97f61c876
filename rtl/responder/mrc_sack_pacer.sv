// Says whether a SACK for data may leave now, and brings back the QPs whose SACKs may not. By then
// one SACK stands for all that fell due meanwhile.
//
// A SACK waits while its lane has a backlog, so that it is never dropped and leaves room for those
// of probes. It also keeps to what a requester like ours can take: one in twelve cycles for a QP,
// and one in eight for all. A marked packet's SACK is exempt from both, and one that is brought
// back from the second.
//
// One question a cycle, answered at once. A QP is brought back at most every eighth cycle.
module mrc_sack_pacer import mrc_lane_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*; #(
  parameter int unsigned Qps = 1024
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t clear_i,
  input  plane_mask_t     lane_room_i,

  input  sack_request_t   request_i,
  output logic            may_send_o,

  output qp_t             retry_qp_o,
  output logic            retry_o,
  input  logic            retry_room_i,

  output logic            idle_o
);
  localparam int unsigned QpGap = 12, Gap = 8, Burst = 8;
  localparam int unsigned MostDebt = 3 * Gap * Burst / 2;  // The exempt go on adding to it.

  qp_t last_qp_q, refused_qp_q, no_qps[1];
  logic [$clog2(QpGap)-1:0] qp_wait_q;
  logic [$clog2(Gap)-1:0] retry_wait_q;
  logic [$clog2(Gap * Burst):0] debt_q;  // In cycles.
  logic [$clog2(Qps):0] waiting;
  logic in_debt, sends, refused_q, retry_valid, settled, unused_room;

  assign in_debt = debt_q[$clog2(Gap * Burst)];
  assign may_send_o = lane_room_i[request_i.plane] &&
                      (request_i.marked || ((qp_wait_q == '0 || request_i.qp != last_qp_q) &&
                                            (request_i.waited || !in_debt)));
  assign sends = request_i.valid && may_send_o;
  assign retry_o = retry_valid && retry_room_i && retry_wait_q == '0;
  assign no_qps[0] = '0;

  mrc_work_queue #(.Entries(Qps)) u_waiting (
    .clk_i, .rst_i, .clear_i, .wake_index_i(no_qps), .wake_i(1'b0), .wake_room_o(unused_room),
    .again_index_i(refused_qp_q), .again_i(refused_q),
    .index_o(retry_qp_o), .valid_o(retry_valid), .ready_i(retry_o),
    .count_o(waiting), .settled_o(settled)
  );

  always_ff @(posedge clk_i) begin
    refused_q <= request_i.valid && !may_send_o;
    if (request_i.valid) refused_qp_q <= request_i.qp;

    if (qp_wait_q != '0) qp_wait_q <= qp_wait_q - 1'b1;
    if (debt_q != '0) debt_q <= debt_q - 1'b1;
    if (sends) begin
      last_qp_q <= request_i.qp;
      qp_wait_q <= $bits(qp_wait_q)'(QpGap - 1);
      if (32'(debt_q) < MostDebt) debt_q <= debt_q + $bits(debt_q)'(Gap - 1);
    end

    if (retry_o || retry_wait_q != '0) retry_wait_q <= retry_wait_q + 1'b1;

    if (rst_i) begin
      refused_q    <= 1'b0;
      qp_wait_q    <= '0;
      debt_q       <= '0;
      retry_wait_q <= '0;
    end
  end

  assign idle_o = settled && waiting == '0 && !refused_q && qp_wait_q == '0 && debt_q == '0 &&
                  retry_wait_q == '0;
endmodule
