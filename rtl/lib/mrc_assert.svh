// Named assertions, checked at each edge of clk_i outside rst_i, and absent from synthesis.
// They are immediate assertions: Yosys can prove those, and Verilator need not copy what they read.
`ifndef MRC_ASSERT_SVH
`define MRC_ASSERT_SVH

`ifdef SYNTHESIS
`define MRC_ASSERT_IF(name, premise, condition)
`define MRC_ASSERT_HELD(name, valid, ready, payload)
`else
`define MRC_ASSERT_IF(name, premise, condition) \
  always_ff @(posedge clk_i) if (!rst_i && (premise)) name: assert (condition);

// A stream offers the same payload until it is taken.
`define MRC_ASSERT_HELD(name, valid, ready, payload) \
  if (1) begin : name \
    logic stalled_q; \
    logic [$bits(payload)-1:0] offered_q; \
    always_ff @(posedge clk_i) begin \
      stalled_q <= (valid) && !(ready) && !rst_i; \
      if ((valid) && !(ready)) offered_q <= (payload); \
      if (stalled_q && !rst_i) UntilTaken: assert ((valid) && offered_q == (payload)); \
    end \
  end
`endif

`define MRC_ASSERT(name, condition) `MRC_ASSERT_IF(name, 1'b1, condition)

`endif
