// One field of every window slot, in the kind of table that suits the pool's size.
module mrc_slot_column import mrc_core_pkg::*; #(
  parameter type         data_t      = logic,
  parameter int unsigned WindowSlots = 131072,
  parameter int unsigned Latency     = 4,
  parameter bit          Forward     = 1'b1
) (
  input  logic  clk_i,

  input  logic  write_i,
  input  slot_t write_index_i,
  input  data_t write_data_i,

  input  logic  read_i,
  input  slot_t read_index_i,
  output data_t data_o
);
  if (Latency == 1) begin : gen_table
    mrc_table #(
      .data_t(data_t), .index_t(slot_t), .Depth(WindowSlots), .Forward(Forward)
    ) u_table (.*);
  end else begin : gen_large_table
    mrc_large_table #(
      .data_t(data_t), .index_t(slot_t), .Depth(WindowSlots), .Latency(Latency), .Forward(Forward)
    ) u_table (.*);
  end
endmodule
