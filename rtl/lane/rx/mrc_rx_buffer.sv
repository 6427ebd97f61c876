`include "mrc_assert.svh"

// A ring of payload beats. A frame's beats are stored as they come and are taken back unless the
// frame is kept, so the reader only ever learns of packets that passed every check.
module mrc_rx_buffer #(
  parameter int unsigned Bytes = 64,
  parameter int unsigned Beats = 512,
  localparam int unsigned PointerWidth = $clog2(Beats) + 1  // The top bit counts laps.
) (
  input  logic                    clk_i,
  input  logic                    rst_i,

  input  logic [8*Bytes-1:0]      data_i,
  input  logic                    store_i,
  output logic                    fits_o,  // Every beat of the frame, this one included, had room.
  output logic [PointerWidth-1:0] end_o,   // Follows the frame's beats, this one included.
  input  logic                    last_i,  // The frame ends, with or without a beat to store.
  input  logic                    keep_i,  // Only with last_i.

  // Everything before the read pointer is free. The data follows read_i by one cycle.
  input  logic [PointerWidth-1:0] read_pointer_i,
  input  logic                    read_i,
  output logic [8*Bytes-1:0]      read_data_o
);
  if (Beats != 2 ** $clog2(Beats)) begin : gen_bad_beats
    $error("Beats must be a power of two");
  end

  logic [PointerWidth-1:0] write_q, kept_q;
  logic spilled_q, full;

  assign full   = (write_q ^ read_pointer_i) == PointerWidth'(Beats);
  assign fits_o = !spilled_q && !(store_i && full);
  assign end_o  = write_q + PointerWidth'(store_i);

  always_ff @(posedge clk_i) begin
    if (store_i) begin
      if (!full) write_q <= end_o;
      if (full) spilled_q <= 1'b1;
    end
    if (last_i) begin
      spilled_q <= 1'b0;
      if (keep_i) kept_q <= end_o;
      else write_q <= kept_q;
    end
    if (rst_i) begin
      write_q <= '0;
      kept_q <= '0;
      spilled_q <= '0;
    end
  end

  mrc_ram #(.data_t(logic [8*Bytes-1:0]), .Depth(Beats)) u_ram (
    .clk_i,
    .write_i(store_i && !full), .write_addr_i(write_q[PointerWidth-2:0]), .write_data_i(data_i),
    .read_i, .read_addr_i(read_pointer_i[PointerWidth-2:0]), .read_data_o
  );

  `MRC_ASSERT_IF(KeepsOnlyWhatFits, keep_i, last_i && fits_o)
  `MRC_ASSERT(ReaderStaysBehind, PointerWidth'(kept_q - read_pointer_i) <= PointerWidth'(Beats))
endmodule
