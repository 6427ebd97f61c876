// On-chip memory from address 0, for several AXI4 masters. It reads a word and writes a word in
// each cycle. A burst beyond it changes nothing, and fails.
module mrc_dma_memory import mrc_board_pkg::*; #(
  parameter int unsigned Masters = 3,
  parameter int unsigned Bytes   = 32768
) (
  input  logic               clk_i,
  input  logic               rst_i,

  input  burst_t             ar_i[Masters],
  input  logic [Masters-1:0] ar_valid_i,
  output logic [Masters-1:0] ar_ready_o,
  output read_beat_t         r_o,
  output logic [Masters-1:0] r_valid_o,
  input  logic [Masters-1:0] r_ready_i,

  input  logic [31:0]        aw_i[Masters],  // The last beat ends a burst, so it needs no length.
  input  logic [Masters-1:0] aw_valid_i,
  output logic [Masters-1:0] aw_ready_o,
  input  write_beat_t        w_i[Masters],
  input  logic [Masters-1:0] w_valid_i,
  output logic [Masters-1:0] w_ready_o,
  output logic [Masters-1:0] b_failed_o,
  output logic [Masters-1:0] b_valid_o,
  input  logic [Masters-1:0] b_ready_i
);
  if (Bytes == 0 || Bytes % 4096 != 0 || Masters < 2) begin : gen_bad_size
    $error("Bytes must be a multiple of 4096, and Masters at least 2");
  end

  logic [$clog2(Bytes / 4)-1:0] read_addr, write_addr;
  logic [31:0] read_data, write_data;
  logic [3:0] write_strobes;

  mrc_memory_reader #(.Masters(Masters), .Bytes(Bytes)) u_reader (
    .clk_i, .rst_i,
    .burst_i(ar_i), .burst_valid_i(ar_valid_i), .burst_ready_o(ar_ready_o),
    .beat_o(r_o), .beat_valid_o(r_valid_o), .beat_ready_i(r_ready_i),
    .ram_addr_o(read_addr), .ram_data_i(read_data)
  );

  mrc_memory_writer #(.Masters(Masters), .Bytes(Bytes)) u_writer (
    .clk_i, .rst_i,
    .address_i(aw_i), .address_valid_i(aw_valid_i), .address_ready_o(aw_ready_o),
    .beat_i(w_i), .beat_valid_i(w_valid_i), .beat_ready_o(w_ready_o),
    .response_failed_o(b_failed_o), .response_valid_o(b_valid_o), .response_ready_i(b_ready_i),
    .ram_strobes_o(write_strobes), .ram_addr_o(write_addr), .ram_data_o(write_data)
  );

  mrc_byte_ram #(.Words(Bytes / 4)) u_ram (
    .clk_i,
    .write_strobes_i(write_strobes), .write_addr_i(write_addr), .write_data_i(write_data),
    .read_addr_i(read_addr), .read_data_o(read_data)
  );
endmodule
