`include "mrc_assert.svh"

// Queues inline data, which comes and goes a slice at a time. The reader may leave a row before its
// last slice. A row can be read from the second cycle after its last slice has come.
module mrc_tx_inline_rows #(
  parameter int unsigned Rows       = 128,
  parameter int unsigned Slices     = 8,
  parameter int unsigned SliceBytes = 4
) (
  input  logic                    clk_i,
  input  logic                    rst_i,

  input  logic [8*SliceBytes-1:0] slice_i,
  input  logic                    slice_valid_i,  // It cannot be refused.

  output logic [8*SliceBytes-1:0] slice_o,
  input  logic                    next_slice_i,
  input  logic                    next_row_i
);
  typedef logic [$clog2(Rows * Slices)-1:0] place_t;
  typedef logic [$bits(place_t):0] pointer_t;  // The top bit counts laps.

  localparam pointer_t LastSlice = pointer_t'(Slices) - 1'b1;

  pointer_t write_q, read_q, read, held;

  assign read = ((next_row_i ? LastSlice : '0) | read_q) + pointer_t'(next_row_i || next_slice_i);
  assign held = write_q - (read_q & ~LastSlice);

  // Reading whenever it holds anything keeps the output current, however late its slice came.
  mrc_ram #(.data_t(logic [8*SliceBytes-1:0]), .Depth(Rows * Slices)) u_ram (
    .clk_i, .write_i(slice_valid_i), .write_addr_i(place_t'(write_q)), .write_data_i(slice_i),
    .read_i(write_q != read_q), .read_addr_i(place_t'(read)), .read_data_o(slice_o)
  );

  always_ff @(posedge clk_i) begin
    read_q <= read;
    if (slice_valid_i) write_q <= write_q + 1'b1;
    if (rst_i) begin
      write_q <= '0;
      read_q <= '0;
    end
  end

  logic unused_in_synthesis;
  assign unused_in_synthesis = ^held;

  `MRC_ASSERT_IF(RowsFit, slice_valid_i, !held[$bits(place_t)])
  `MRC_ASSERT_IF(RowIsThere, next_slice_i || next_row_i, held > LastSlice)
endmodule
