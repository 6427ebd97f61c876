// Like mrc_byte_ram, with one address and no initial contents, in UltraRAM. It keeps two words in
// each row, which halves the RAMs that it takes. A read takes two cycles.
module mrc_wide_ram #(
  parameter int unsigned Words = 32768
) (
  input  logic                     clk_i,

  input  logic [$clog2(Words)-1:0] addr_i,
  input  logic [3:0]               write_strobes_i,
  input  logic [31:0]              write_data_i,
  output logic [31:0]              read_data_o
);
  (* ram_style = "ultra", no_rw_check *) logic [63:0] memory[Words / 2];
  logic [$clog2(Words)-2:0] row;
  logic [63:0] row_q;
  logic odd, odd_q;

  assign {row, odd} = addr_i;

  always_ff @(posedge clk_i) begin
    for (int b = 0; b < 8; b++) begin
      if (write_strobes_i[b%4] && odd == 1'(b / 4)) memory[row][8*b+:8] <= write_data_i[8*(b%4)+:8];
    end
    row_q       <= memory[row];
    odd_q       <= odd;
    read_data_o <= odd_q ? row_q[63:32] : row_q[31:0];
`ifndef SYNTHESIS
    if (write_strobes_i != '0) row_q <= ~memory[row];
`endif
  end
endmodule
