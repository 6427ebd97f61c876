// A queue of whole frames between two clocks, in block RAM: a beat a cycle on each side. The reader
// sees nothing of a frame until its last beat is in, and so never has to wait within one. Either
// clock may stop. Reset both sides together, with mrc_mac_reset.
module mrc_frame_crossing import mrc_card_pkg::*; #(
  parameter int unsigned Depth = 512,
  parameter int unsigned Limit = Depth - 8
) (
  input  logic        in_clk_i,
  input  logic        in_rst_i,
  input  frame_beat_t in_i,
  input  logic        in_push_i,
  input  logic        in_discard_i,  // Instead of a push: forgets the frame that is under way.
  output logic        in_room_o,     // It held less than Limit, two cycles ago.

  input  logic        out_clk_i,
  input  logic        out_rst_i,
  input  logic        out_room_i,    // For a beat two cycles from now.
  output frame_beat_t out_o,
  output logic        out_valid_o
);
  typedef logic [$clog2(Depth)-1:0] index_t;
  typedef logic [$clog2(Depth):0] pointer_t;

  (* ram_style = "block", no_rw_check *) logic [$bits(frame_beat_t)-1:0] memory[Depth];
  pointer_t write_q, whole_q, whole_seen, read_q, read_seen, used_q;

  mrc_value_crossing #(.data_t(pointer_t)) u_whole (
    .in_clk_i, .in_rst_i, .in_i(whole_q), .out_clk_i, .out_rst_i, .out_o(whole_seen)
  );
  mrc_value_crossing #(.data_t(pointer_t)) u_read (
    .in_clk_i(out_clk_i), .in_rst_i(out_rst_i), .in_i(read_q),
    .out_clk_i(in_clk_i), .out_rst_i(in_rst_i), .out_o(read_seen)
  );

  always_ff @(posedge in_clk_i) begin
    if (in_push_i) begin
      memory[index_t'(write_q)] <= in_i;
      write_q <= write_q + 1'b1;
      if (in_i.last) whole_q <= write_q + 1'b1;
    end
    if (in_discard_i) write_q <= whole_q;
    used_q    <= write_q - read_seen;
    in_room_o <= used_q < pointer_t'(Limit);
    if (in_rst_i) begin
      write_q <= '0;
      whole_q <= '0;
      used_q <= '0;
    end
  end

  frame_beat_t stored_q;
  logic read, stored_valid_q;

  assign read = out_room_i && read_q != whole_seen;

  always_ff @(posedge out_clk_i) begin
    if (read) begin
      stored_q <= memory[index_t'(read_q)];
      read_q   <= read_q + 1'b1;
    end
    if (stored_valid_q) out_o <= stored_q;
    stored_valid_q <= read;
    out_valid_o    <= stored_valid_q;
    if (out_rst_i) begin
      read_q <= '0;
      stored_valid_q <= '0;
      out_valid_o <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge in_clk_i) begin
    if (!in_rst_i && in_push_i) begin
      NeverOverflows: assert (write_q - read_seen < pointer_t'(Depth) && !in_discard_i);
    end
  end
`endif
endmodule
