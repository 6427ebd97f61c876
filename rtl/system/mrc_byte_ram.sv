// Simple dual-port block RAM of words with byte strobes. Block RAM is slow to its output, so a
// register follows it and a read takes two cycles. Reading a word while it is written is undefined.
module mrc_byte_ram #(
  parameter int unsigned Words    = 8192,
  parameter              InitFile = "",  // One word a line, in hexadecimal.
  localparam int unsigned AddrWidth = $clog2(Words)
) (
  input  logic                 clk_i,

  input  logic [3:0]           write_strobes_i,
  input  logic [AddrWidth-1:0] write_addr_i,
  input  logic [31:0]          write_data_i,

  input  logic [AddrWidth-1:0] read_addr_i,
  output logic [31:0]          read_data_o
);
  (* ram_style = "block", no_rw_check *) logic [31:0] memory[Words];
  logic [31:0] read_q;

  if (InitFile != "") begin : gen_init
    initial $readmemh(InitFile, memory);
  end

  always_ff @(posedge clk_i) begin
    for (int b = 0; b < 4; b++) begin
      if (write_strobes_i[b]) memory[write_addr_i][8*b+:8] <= write_data_i[8*b+:8];
    end
    read_q      <= memory[read_addr_i];
    read_data_o <= read_q;
`ifndef SYNTHESIS
    if (write_strobes_i != '0 && write_addr_i == read_addr_i) read_q <= ~memory[read_addr_i];
`endif
  end
endmodule
