// Sets the ButterStick's three I/O supplies: port A at 3.3 V, and B and C at 1.8 V. Each is 3.546 V
// less 2.601 V times its pin's duty cycle. One pin turns on all three, once the levels are steady.
module mrc_syzygy_supplies #(
  parameter int unsigned ClockKhz = 50000
) (
  input  logic       clk_i,
  input  logic       rst_i,
  output logic [2:0] level_o,
  output logic       enable_o
);
  localparam int unsigned PhaseWidth = 8;

  // The board's filter leaves a calculated 111 mV of ripple at 3 kHz, and so 2 mV at 170 kHz.
  if (ClockKhz >> PhaseWidth < 170) begin : gen_slow_clock
    $error("The pulses must come at 170 kHz or more");
  end

  logic [20:0] cycles_q;
  logic [PhaseWidth-1:0] phase;

  assign phase = cycles_q[PhaseWidth-1:0];

  always_ff @(posedge clk_i) begin
    cycles_q <= cycles_q + 1'b1;
    level_o  <= {{2{phase < 8'd172}}, phase < 8'd24};
    if (cycles_q[20]) enable_o <= 1'b1;
    if (rst_i) begin
      cycles_q <= '0;
      enable_o <= '0;
    end
  end
endmodule
