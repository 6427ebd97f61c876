// mrc_nscc with its structs taken apart, and a view of its average delay and its batch.
module mrc_nscc_bench
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*;
  import mrc_congestion_pkg::*, mrc_nscc_pkg::*;
(
  input  logic         clk_i, rst_i,
  input  timestamp_t   time_i,

  input  logic         write_qp_i, write_profile_i, hold_i, init_i,
  input  entry_index_t index_i,
  input  logic [4:0]   word_i,
  input  logic [31:0]  data_i,

  input  logic [1:0]   kind_i,
  input  qp_t          qp_i,
  input  cwnd_t        in_flight_i,
  input  logic [12:0]  size_i,
  input  logic [23:0]  rcvd_bytes_i,
  input  timestamp_t   rtt_i,
  input  logic [6:0]   penalty_i,
  input  logic         rtt_valid_i, full_packet_i, marked_i, restore_i, valid_i, room_i,

  output logic         ready_o, valid_o, grew_o, idle_o,
  output qp_t          qp_o,
  output cwnd_t        window_o,
  output average_t     average_o,
  output batch_t       batch_o
);
  settings_write_t qp_write, profile_write;
  init_t init;
  cc_event_t offered;

  assign qp_write = {write_qp_i, 1'b0, index_i, 5'((QpsCongestionAddr - QpsAddr) / 4), data_i};
  assign profile_write = {write_profile_i, 1'b0, index_i, word_i, data_i};
  assign offered = '{
    kind: cc_event_e'(kind_i), qp: qp_i, in_flight: in_flight_i, size: size_i,
    rcvd_bytes: rcvd_bytes_i, rtt: rtt_i, rtt_valid: rtt_valid_i, full_packet: full_packet_i,
    marked: marked_i, penalty: penalty_i, restore: restore_i
  };

  always_comb begin
    init = '0;
    {init.hold, init.send, init.index} = {hold_i, init_i, qp_t'(index_i)};
  end

  mrc_nscc #(.Qps(16)) u_nscc (
    .clk_i, .rst_i, .qp_write_i(qp_write), .profile_write_i(profile_write), .init_i(init), .time_i,
    .event_i(offered), .event_valid_i(valid_i), .event_ready_o(ready_o),
    .window_o({valid_o, qp_o, window_o}), .grew_o, .room_i, .idle_o
  );

  always_ff @(posedge clk_i) begin
    if (u_nscc.step_q[11]) average_o <= u_nscc.measures.average;
    if (u_nscc.step_q[LastStep]) batch_o <= u_nscc.window_state.batch;
  end
endmodule
