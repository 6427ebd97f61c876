// Stands in for rtl/lib/mrc_ram.sv in every proof. Like block RAM, and unlike a simulator, it
// returns any value for a read of the address being written. To keep the proofs small it also does
// so for all but the first RAM_WORDS addresses, which can only add behaviours.
module mrc_ram #(
  parameter type         data_t = logic [31:0],
  parameter int unsigned Depth  = 512,
  parameter bit          Ultra  = 1'b0,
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
  localparam int unsigned Words = Depth < `RAM_WORDS ? Depth : `RAM_WORDS;

  data_t [Words-1:0] memory;
  data_t undriven;

  always_ff @(posedge clk_i) begin
    if (read_i) read_data_o <= undriven;
    for (int i = 0; i < Words; i++) begin
      if (write_i && write_addr_i == AddrWidth'(i)) memory[i] <= write_data_i;
      else if (read_i && read_addr_i == AddrWidth'(i)) read_data_o <= memory[i];
    end
  end
endmodule
