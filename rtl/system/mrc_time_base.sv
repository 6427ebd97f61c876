// Counts ticks of 128 ns from any clock of at least 7.8125 MHz, with no drift of its own.
module mrc_time_base #(
  parameter int unsigned ClockKhz = 75000
) (
  input  logic        clk_i,
  input  logic        rst_i,
  output logic [31:0] time_o
);
  function automatic int unsigned common_factor(int unsigned a, int unsigned b);
    int unsigned x = a, y = b, rest;
    while (y != 0) begin
      rest = x % y;
      x = y;
      y = rest;
    end
    return x;
  endfunction

  // There are Ticks in every Cycles.
  localparam int unsigned TwiceTickKhz = 15625;
  localparam int unsigned Factor = common_factor(2 * ClockKhz, TwiceTickKhz);
  localparam int unsigned Ticks = TwiceTickKhz / Factor, Cycles = 2 * ClockKhz / Factor;
  localparam int unsigned Width = $clog2(Cycles) + 1;

  if (Ticks > Cycles) begin : gen_slow_clock
    $error("The clock is slower than the ticks");
  end

  logic [Width-1:0] credit_q;  // A tick is due while it is not negative.
  logic due;

  assign due = !credit_q[Width-1];

  always_ff @(posedge clk_i) begin
    credit_q <= credit_q + (due ? Width'(Ticks - Cycles) : Width'(Ticks));
    if (due) time_o <= time_o + 1'b1;
    if (rst_i) begin
      credit_q <= '0;
      time_o <= '0;
    end
  end
endmodule
