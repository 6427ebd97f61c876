// mrc_congestion, and a view of the events that it gives NSCC.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_congestion_bench import mrc_core_pkg::*, mrc_congestion_pkg::*, mrc_bench_pkg::*; (
  input  logic        clk_i, rst_i, write_i, room_i,
  input  int unsigned address_i, data_i,
  output logic        busy_o, idle_o,

  input  logic        valid_i, marked_i, restore_i,
  input  int unsigned qp_i, count_i, rtt_i, penalty_i,

  output logic        valid_o, marked_o, restore_o, rtt_valid_o, full_packet_o,
  output int unsigned qp_o, count_o, in_flight_o, rtt_o, penalty_o
);
  settings_write_t qp_write, option_write;
  init_t init;
  cc_event_t sack, taken;
  cwnd_write_t cwnd;
  logic epoch, grew, loss_room;

  mrc_bench_firmware u_firmware (
    .qp_write_o(qp_write), .option_write_o(option_write), .init_o(init), .epoch_o(epoch), .*
  );

  always_comb begin
    sack = '0;
    sack.qp = qp_i;
    sack.rcvd_bytes = count_i;
    sack.in_flight = count_i + 1;
    sack.rtt = rtt_i;
    sack.rtt_valid = rtt_i[0];
    sack.full_packet = rtt_i[1];
    sack.marked = marked_i;
    sack.penalty = penalty_i;
    sack.restore = restore_i;
  end

  mrc_congestion #(.Qps(Qps)) u_congestion (
    .clk_i, .rst_i, .qp_write_i(qp_write), .profile_write_i('0), .init_i(init), .time_i('0),
    .sack_i(sack), .sack_valid_i(valid_i), .loss_i('0), .loss_valid_i(1'b0),
    .loss_room_o(loss_room), .cwnd_o(cwnd), .grew_o(grew), .room_i, .idle_o
  );

  assign taken = u_congestion.chosen;

  always_comb begin
    valid_o = u_congestion.chosen_valid && u_congestion.chosen_ready;
    qp_o = taken.qp;
    count_o = taken.rcvd_bytes;
    in_flight_o = taken.in_flight;
    rtt_o = taken.rtt;
    rtt_valid_o = taken.rtt_valid;
    full_packet_o = taken.full_packet;
    marked_o = taken.marked;
    penalty_o = taken.penalty;
    restore_o = taken.restore;
  end
endmodule
