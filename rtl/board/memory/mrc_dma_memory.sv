// On-chip memory from address 0, for several AXI4 masters. It reads a word and writes a word in
// each cycle. The pattern region reads as the pattern, and what is written there goes to pattern_o.
// A burst anywhere else changes nothing, and fails.
module mrc_dma_memory import mrc_board_pkg::*; #(
  parameter int unsigned Masters = 3,
  parameter int unsigned Bytes   = 32768
) (
  input  logic             clk_i,
  input  logic             rst_i,

  input  memory_request_t  request_i[Masters],
  output memory_response_t response_o[Masters],
  output pattern_write_t   pattern_o
);
  if (Bytes == 0 || Bytes % 4096 != 0 || Masters < 2) begin : gen_bad_size
    $error("Bytes must be a multiple of 4096, and Masters at least 2");
  end

  logic [$clog2(Bytes / 4)-1:0] read_addr, write_addr;
  logic [31:0] read_data, write_data;
  logic [3:0] write_strobes;

  memory_ar_t ar[Masters];
  read_beat_t r;
  logic [31:0] aw_addr[Masters];
  memory_w_t w[Masters];
  logic [Masters-1:0] ar_valid, ar_ready, r_valid, r_ready, aw_valid, aw_ready, w_valid, w_ready;
  logic [Masters-1:0] b_failed, b_valid, b_ready;

  for (genvar i = 0; i < Masters; i++) begin : gen_master
    assign ar[i]       = request_i[i].read.ar;
    assign ar_valid[i] = request_i[i].read.ar_valid;
    assign r_ready[i]  = request_i[i].read.r_ready;
    assign aw_addr[i]  = request_i[i].write.aw.addr;
    assign aw_valid[i] = request_i[i].write.aw_valid;
    assign w[i]        = request_i[i].write.w;
    assign w_valid[i]  = request_i[i].write.w_valid;
    assign b_ready[i]  = request_i[i].write.b_ready;
    assign response_o[i] = '{
        read: '{ar_ready: ar_ready[i], r_valid: r_valid[i],
                r: '{last: r.last, resp: axi_response(r.failed), data: r.data}},
        write: '{aw_ready: aw_ready[i], w_ready: w_ready[i], b_valid: b_valid[i],
                 b_resp: axi_response(b_failed[i])}
    };

    // The last beat ends a burst.
    logic unused;
    assign unused = ^request_i[i].write.aw.len;
  end

  mrc_memory_reader #(.Masters(Masters), .Bytes(Bytes)) u_reader (
    .clk_i, .rst_i,
    .burst_i(ar), .burst_valid_i(ar_valid), .burst_ready_o(ar_ready),
    .beat_o(r), .beat_valid_o(r_valid), .beat_ready_i(r_ready),
    .ram_addr_o(read_addr), .ram_data_i(read_data)
  );

  mrc_memory_writer #(.Masters(Masters), .Bytes(Bytes)) u_writer (
    .clk_i, .rst_i,
    .address_i(aw_addr), .address_valid_i(aw_valid), .address_ready_o(aw_ready),
    .beat_i(w), .beat_valid_i(w_valid), .beat_ready_o(w_ready),
    .response_failed_o(b_failed), .response_valid_o(b_valid), .response_ready_i(b_ready),
    .ram_strobes_o(write_strobes), .ram_addr_o(write_addr), .ram_data_o(write_data), .pattern_o
  );

  mrc_byte_ram #(.Words(Bytes / 4)) u_ram (
    .clk_i,
    .write_strobes_i(write_strobes), .write_addr_i(write_addr), .write_data_i(write_data),
    .read_addr_i(read_addr), .read_data_o(read_data)
  );
endmodule
