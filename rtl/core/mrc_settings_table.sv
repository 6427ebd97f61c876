// One engine's copy of the words that it needs from a table that firmware writes. An entry is read
// one cycle after it is addressed; words that are not kept read as zero.
module mrc_settings_table import mrc_lane_pkg::*, mrc_core_pkg::*; #(
  parameter type         entry_t = logic [31:0],
  parameter type         index_t = qp_t,
  parameter int unsigned Depth   = 1024,
  // Words that hold an enable. Only these can be written while an engine acts on them.
  parameter logic [31:0] Enables = '0,
  parameter logic [31:0] Words   = '0
) (
  input  logic            clk_i,
  input  settings_write_t write_i,

  input  logic            read_i,
  input  index_t          read_index_i,
  output entry_t          entry_o
);
  localparam int unsigned EntryWords = $bits(entry_t) / 32;

  logic [31:0] words[EntryWords];

  for (genvar i = 0; i < EntryWords; i++) begin : gen_word
    if (Enables[i] || Words[i]) begin : gen_kept
      mrc_table #(.index_t(entry_index_t), .Depth(Depth), .Forward(Enables[i])) u_table (
        .clk_i,
        .write_i(write_i.valid && (write_i.clear ? Enables[i] : write_i.word == 5'(i))),
        .write_index_i(write_i.index), .write_data_i(write_i.data),
        .read_i, .read_index_i(entry_index_t'(read_index_i)), .data_o(words[i])
      );
    end else begin : gen_absent
      assign words[i] = '0;
    end
    assign entry_o[32*i+:32] = words[i];
  end
endmodule
