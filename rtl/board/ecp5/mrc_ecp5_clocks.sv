// The core's clock and RGMII's 125 MHz from one PLL, and the core's reset, which ends once the PLL
// has been locked and the button released for 65,536 cycles.
module mrc_ecp5_clocks #(
  parameter int unsigned InputKhz = 100000,
  parameter int unsigned CoreKhz  = 75000
) (
  input  logic clk_i,
  input  logic button_ni,
  output logic core_clk_o,
  output logic core_rst_o,
  output logic tx_clk_o
);
  localparam int unsigned VcoKhz = 750000, FeedbackKhz = 150000, TxKhz = 125000;

  function automatic int unsigned common_divisor(int unsigned a, int unsigned b);
    int unsigned larger = a, smaller = b, rest;
    while (smaller != 0) begin
      rest    = larger % smaller;
      larger  = smaller;
      smaller = rest;
    end
    return larger;
  endfunction

  localparam int unsigned CompareKhz = common_divisor(InputKhz, FeedbackKhz);

  if (VcoKhz % CoreKhz != 0 || CompareKhz < 10000) begin : gen_bad_frequency
    $error("CoreKhz must divide 750 MHz, and InputKhz share a divisor of 10 MHz or more with 150");
  end

  logic feedback, locked;

  // The loop filter's settings are those of ecppll.
  (* ICP_CURRENT = "12", LPF_RESISTOR = "8", MFG_ENABLE_FILTEROPAMP = "1", MFG_GMCREF_SEL = "2" *)
  EHXPLLL #(
    .CLKI_DIV(InputKhz / CompareKhz), .CLKFB_DIV(FeedbackKhz / CompareKhz), .FEEDBK_PATH("CLKOP"),
    .CLKOP_ENABLE("ENABLED"), .CLKOP_DIV(VcoKhz / FeedbackKhz), .CLKOP_CPHASE(2),
    .CLKOS_ENABLE("ENABLED"), .CLKOS_DIV(VcoKhz / TxKhz), .CLKOS_CPHASE(2),
    .CLKOS2_ENABLE("ENABLED"), .CLKOS2_DIV(VcoKhz / CoreKhz), .CLKOS2_CPHASE(2)
  ) u_pll (
    .CLKI(clk_i), .CLKFB(feedback), .RST(1'b0), .STDBY(1'b0),
    .CLKOP(feedback), .CLKOS(tx_clk_o), .CLKOS2(core_clk_o), .LOCK(locked)
  );

  logic [1:0] may_run;
  logic [16:0] settled_q = '0;
  logic rst_q = 1'b1;

  mrc_synchroniser #(.Width(2)) u_may_run (
    .clk_i(core_clk_o), .async_i({locked, button_ni}), .sync_o(may_run)
  );

  always_ff @(posedge core_clk_o) begin
    if (!settled_q[16]) settled_q <= settled_q + 1'b1;
    if (!(&may_run)) settled_q <= '0;
    rst_q <= !settled_q[16];
  end

  assign core_rst_o = rst_q;
endmodule
