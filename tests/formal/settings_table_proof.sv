`include "proof.svh"

// mrc_settings_table, and an mrc_table of each kind inside it. Word 0 holds an enable.
module settings_table_proof import mrc_core_pkg::*; #(
  parameter int unsigned Depth = 32
) (
  input logic            clk_i,
  input settings_write_t write_i,
  input logic            read_i,
  input logic [1:0]      read_index_i
);
  `RESET_FIRST
  `ANY_CONSTANT(logic [1:0], watched)

  logic [2:0][31:0] entry;
  logic [1:0][31:0] stored, stored_q, expected_q;
  logic [1:0] writes, known_q, expects_q;
  logic collided_q;

  mrc_settings_table #(
    .entry_t(logic [95:0]), .index_t(logic [1:0]), .Depth(Depth), .Enables(32'h1), .Words(32'h2)
  ) dut (.*, .entry_o(entry));

  assign writes = !write_i.valid || write_i.index[$clog2(Depth)-1:0] != watched ? '0
                : write_i.clear ? 2'b01 : {write_i.word == 1, write_i.word == 0};
  assign stored = {writes[1] ? write_i.data : stored_q[1], writes[0] ? write_i.data : stored_q[0]};

  always_ff @(posedge clk_i) begin
    {stored_q, known_q} <= {stored, known_q | writes};
    expects_q <= expects_q & ~writes;
    if (read_i) begin
      {expected_q, collided_q} <= {stored, writes[0]};
      expects_q <=
          read_index_i == watched ? {known_q[1] && !writes[1], known_q[0] || writes[0]} : '0;
    end
    if (rst_i) {known_q, expects_q} <= '0;
  end

  `CLAIM(AnEnableIsSeenAtOnce, expects_q[0], entry[0] == expected_q[0])
  `CLAIM(OtherWordsAreSeenACycleLater, expects_q[1], entry[1] == expected_q[1])
  `CLAIM(AbsentWordsAreZero, 1'b1, entry[2] == '0)

  for (genvar i = 0; i < 2; i++) begin : gen_word
    if (Depth > 16) begin : gen_block_ram
      `LEMMA(Holds, known_q[i],
             dut.gen_word[i].gen_kept.u_table.gen_deep.u_ram.memory[watched] == stored_q[i])
    end else begin : gen_lut_ram
      `LEMMA(Holds, known_q[i],
             dut.gen_word[i].gen_kept.u_table.gen_shallow.memory[watched] == stored_q[i])
      `LEMMA(Points, expects_q[i],
             dut.gen_word[i].gen_kept.u_table.gen_shallow.read_addr_q == watched &&
                                   known_q[i])
    end
  end

  `COVER(ReadWhileWritten, expects_q == '1 && collided_q)
endmodule
