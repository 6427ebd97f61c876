// Simple dual-port block RAM. The read is registered, and holds its value while read_i is low.
// A read of the address being written is undefined in hardware: use mrc_table where that matters.
// A simulator returns a wrong word for it, so that nothing comes to rely on the old one.
module mrc_ram #(
  parameter type         data_t = logic [31:0],
  parameter int unsigned Depth  = 512,
  parameter bit          Ultra  = 1'b0,  // UltraRAM, where the FPGA has any.
  localparam int unsigned AddrWidth = Depth > 1 ? $clog2(Depth) : 1
) (
  input  logic                 clk_i,

  input  logic                 write_i,
  input  logic [AddrWidth-1:0] write_addr_i,
  input  data_t                write_data_i,

  input  logic                 read_i,
  input  logic [AddrWidth-1:0] read_addr_i,
  output data_t                read_data_o
);
  // Not every tool takes an attribute that depends on a parameter.
  if (Ultra) begin : gen_ram
    (* ram_style = "ultra", no_rw_check *) logic [$bits(data_t)-1:0] memory[Depth];
  end else begin : gen_ram
    (* ram_style = "block", no_rw_check *) logic [$bits(data_t)-1:0] memory[Depth];
  end

  always_ff @(posedge clk_i) begin
    if (read_i) read_data_o <= gen_ram.memory[read_addr_i];
    if (write_i) gen_ram.memory[write_addr_i] <= write_data_i;
`ifndef SYNTHESIS
    if (write_i && read_i && write_addr_i == read_addr_i) begin
      read_data_o <= data_t'(~gen_ram.memory[read_addr_i]);
    end
`endif
  end
endmodule
