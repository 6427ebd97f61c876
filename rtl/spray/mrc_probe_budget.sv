// Keeps the probes of EVs to a few percent of one port, however many QPs and EVs need them.
// Each period of the clock allows a fixed number.
module mrc_probe_budget import mrc_wire_pkg::*; #(
  parameter int unsigned PeriodLog = 6  // In ticks.
) (
  input  logic       clk_i,
  input  logic       rst_i,
  input  timestamp_t time_i,
  input  logic       probe_i,
  output logic       room_o
);
  localparam int unsigned ProbesLog = 5;

  logic [ProbesLog:0] spent_q;
  timestamp_t period, period_q;

  assign period = time_i >> PeriodLog;
  assign room_o = period != period_q || !spent_q[ProbesLog];

  always_ff @(posedge clk_i) begin
    if (probe_i) begin
      period_q <= period;
      if (period != period_q) spent_q <= 1;
      else if (room_o) spent_q <= spent_q + 1'b1;
    end
    if (rst_i) begin
      spent_q <= '0;
      period_q <= '0;
    end
  end
endmodule
