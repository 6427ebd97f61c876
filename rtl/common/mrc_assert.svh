// Named concurrent assertions on clk_i, off during rst_i and absent from synthesis.
`ifndef MRC_ASSERT_SVH
`define MRC_ASSERT_SVH

`ifdef SYNTHESIS
`define MRC_ASSERT(name, condition)
`else
`define MRC_ASSERT(name, condition) \
  name: assert property (@(posedge clk_i) disable iff (rst_i) condition);
`endif

// A stream offers the same payload until it is taken.
`define MRC_ASSERT_HELD(name, valid, ready, payload) \
  `MRC_ASSERT(name, (valid) && !(ready) |=> (valid) && $stable(payload))

`endif
