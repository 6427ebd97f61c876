// What the harnesses share. Each has clk_i, and its other inputs are free in every cycle.
`ifndef PROOF_SVH
`define PROOF_SVH

// Reset is high in the first cycle. What it does not reach starts with any value.
`define RESET_FIRST \
  logic rst_i = 1'b1; \
  always_ff @(posedge clk_i) rst_i <= 1'b0;

// Any value, but the same one for ever.
`define ANY_CONSTANT(kind, name) \
  kind name; \
  always_ff @(posedge clk_i) name <= name;

`define ASSUME(condition) always_comb assume (condition);
`define CLAIM(name, premise, condition) \
  always_comb if (!rst_i && (premise)) name: assert (condition);

// Proved like a claim, but only there to carry an induction. It cannot catch a planted fault.
`define LEMMA(name, premise, condition) `CLAIM(lemma_``name, premise, condition)

// Some trace must come here, or the assumptions have shut out what the proof is about.
`define COVER(name, condition) always_comb if (!rst_i) name: cover (condition);

// How the pointers of an mrc_fifo in distributed RAM agree with its count.
`define FIFO_LEMMA(name, fifo) \
  `LEMMA(name, 1'b1, fifo.count_o <= fifo.Depth && fifo.out_valid_o == (fifo.count_o != '0) && \
         ((fifo.gen_ram.read_q + fifo.count_o) & fifo.Depth - 1) == fifo.gen_ram.write_q)

// The entry that is `place` from its head.
`define FIFO_ENTRY(fifo, place) \
  fifo.gen_ram.gen_distributed.memory[(fifo.gen_ram.read_q + place) & fifo.Depth - 1]

// A stream offers the same payload until it is taken. `verb` is assert or assume.
`define HELD(verb, name, valid, ready, payload) \
  logic name``_stalled_q; \
  logic [$bits(payload)-1:0] name``_offered_q; \
  always_ff @(posedge clk_i) begin \
    name``_stalled_q <= (valid) && !(ready) && !rst_i; \
    name``_offered_q <= (payload); \
  end \
  always_comb if (!rst_i && name``_stalled_q) name: verb ((valid) && name``_offered_q == (payload));

`endif
