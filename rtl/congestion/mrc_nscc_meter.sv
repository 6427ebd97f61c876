// Measures a path for NSCC: bytes newly acknowledged, base RTT, queueing delay and its average.
module mrc_nscc_meter
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*;
  import mrc_congestion_pkg::*, mrc_nscc_pkg::*;
#(
  parameter int unsigned Qps = 1024
) (
  input  logic        clk_i,
  input  init_t       init_i,
  input  logic        admit_i,
  input  qp_t         admitted_qp_i,

  input  steps_t      step_i,
  input  cc_event_t   event_i,
  input  cc_profile_t profile_i,
  output measures_t   measures_o
);
  typedef struct packed {
    logic        fresh;  // This one mark stands for all of the QP's state, in every table.
    logic [23:0] rcvd_bytes;
    timestamp_t  base_rtt;
    average_t    average;
  } state_t;

  state_t stored, written;
  measures_t measures_q;
  logic [23:0] rcvd_bytes_q, advance_q;
  logic [17:0] shed_q;    // What the average loses to make way for a sample.
  logic [17:0] sample_q;  // In quarters of a tick.
  logic averages_q;

  assign measures_o = measures_q;
  assign written = '{fresh: init_i.send, rcvd_bytes: rcvd_bytes_q, base_rtt: measures_q.base_rtt,
                     average: measures_q.average};

  mrc_table #(.data_t(state_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_state (
    .clk_i,
    .write_i(step_i[6] || init_i.send), .write_index_i(init_i.send ? init_i.index : event_i.qp),
    .write_data_i(written),
    .read_i(admit_i), .read_index_i(admitted_qp_i), .data_o(stored)
  );

  // A sample weighs 13 / 1024, which is close to 1 / 80.
  function automatic logic [27:0] times_13(logic [23:0] value);
    return 28'({value, 3'b0}) + 28'({value, 2'b0}) + 28'(value);
  endfunction

  always_ff @(posedge clk_i) begin
    if (step_i[1]) begin
      measures_q.fresh    <= stored.fresh;
      measures_q.sampled  <= event_i.kind == CcAck && event_i.rtt_valid;
      measures_q.base_rtt <= stored.base_rtt;
      measures_q.average  <= stored.fresh ? '0 : stored.average;
      rcvd_bytes_q        <= stored.fresh ? '0 : stored.rcvd_bytes;
    end

    if (step_i[2]) begin
      advance_q  <= event_i.rcvd_bytes - rcvd_bytes_q;
      shed_q     <= 18'(times_13(measures_q.average) >> 10);
      averages_q <= measures_q.sampled || event_i.kind == CcTrim;
    end

    if (step_i[3]) begin : find_delay
      timestamp_t base_rtt;
      logic [16:0] delay;
      base_rtt = measures_q.fresh ? profile_i.delays.base_rtt : measures_q.base_rtt;
      delay = 17'(event_i.rtt) - 17'(base_rtt);
      measures_q.delay <= delay[16] ? '0 : delay[15:0];
      measures_q.base_rtt <=
          delay[16] && measures_q.sampled && event_i.full_packet ? event_i.rtt : base_rtt;

      // A total that went backwards is of a SACK that was overtaken (section 8.3.1).
      measures_q.acked <= '0;
      if (event_i.kind == CcAck && !advance_q[23]) begin
        measures_q.acked <= advance_q[22:16] != '0 ? '1 : advance_q[15:0];
        rcvd_bytes_q     <= event_i.rcvd_bytes;
      end
      if (averages_q) measures_q.average <= measures_q.average - 24'(shed_q);
    end

    if (step_i[4]) begin : compare_with_profile
      logic [16:0] headroom, fall;
      headroom = 17'(profile_i.delays.target_delay) - 17'(measures_q.delay);
      measures_q.headroom <= headroom[15:0];
      measures_q.late <= headroom[16] || profile_i.delays.target_delay == measures_q.delay;

      // An unmarked packet that is late took one slow path, which must not slow all the others.
      if (event_i.kind == CcTrim) sample_q <= {profile_i.delays.base_rtt, 2'b0};
      else if (headroom[16] && !event_i.marked) sample_q <= 18'(measures_q.base_rtt);
      else sample_q <= {measures_q.delay, 2'b0};

      // The profile's base RTT may have been lowered beneath the QP's.
      fall = 17'(profile_i.delays.base_rtt) - 17'(measures_q.base_rtt);
      measures_q.fall <= fall[16] ? '0 : fall[15:0];
      if (fall[16]) measures_q.base_rtt <= profile_i.delays.base_rtt;
    end

    if (step_i[5] && averages_q) begin
      measures_q.average <= measures_q.average + 24'(times_13(24'(sample_q)) >> 4);
    end
  end

  logic unused_inputs;
  assign unused_inputs = ^{
      init_i.hold, init_i.receive, init_i.cq, init_i.step, init_i.send_psn, init_i.send_numbers,
      init_i.receive_psn, init_i.receive_numbers, init_i.receive_window, step_i, event_i.in_flight,
      event_i.size, event_i.penalty, event_i.restore, profile_i.slope, profile_i.decrease,
      profile_i.batch, profile_i.periods, profile_i.fast, profile_i.proportional,
      profile_i.constant_increase, profile_i.fair, profile_i.ceiling
  };
endmodule
