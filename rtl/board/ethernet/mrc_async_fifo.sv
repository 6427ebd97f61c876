// A queue between two clocks, in distributed RAM, with Gray-coded pointers. Either clock may stop.
// Reset both sides together, with mrc_reset_bridge. Every output is a register.
(* keep_hierarchy *)
module mrc_async_fifo #(
  parameter type         data_t = logic [31:0],
  parameter int unsigned Depth  = 16
) (
  input  logic  in_clk_i,
  input  logic  in_rst_i,
  input  data_t in_i,
  input  logic  in_push_i,
  output logic  in_room_o,  // For a push in this cycle and in each of the next two.

  input  logic  out_clk_i,
  input  logic  out_rst_i,
  output data_t out_o,
  output logic  out_valid_o,
  input  logic  out_ready_i
);
  localparam int unsigned IndexWidth = $clog2(Depth);
  typedef logic [IndexWidth:0] pointer_t;

  if (Depth != 2 ** IndexWidth || Depth < 8) begin : gen_bad_depth
    $error("Depth must be a power of two, and at least 8");
  end

  function automatic pointer_t to_gray(pointer_t binary);
    return binary ^ binary >> 1;
  endfunction

  function automatic pointer_t from_gray(pointer_t gray);
    for (int i = 0; i <= IndexWidth; i++) from_gray[i] = ^(gray >> i);
  endfunction

  (* ram_style = "distributed" *) logic [$bits(data_t)-1:0] memory[Depth];
  pointer_t write_q, write_gray_q, write_gray_seen;
  pointer_t read_q, read_gray_q, read_gray_seen, read_seen_q;

  mrc_synchroniser #(.Width(IndexWidth + 1)) u_write_pointer (
    .clk_i(out_clk_i), .async_i(write_gray_q), .sync_o(write_gray_seen)
  );
  mrc_synchroniser #(.Width(IndexWidth + 1)) u_read_pointer (
    .clk_i(in_clk_i), .async_i(read_gray_q), .sync_o(read_gray_seen)
  );

  // ---- Write side ----

  pointer_t used_q;

  always_ff @(posedge in_clk_i) begin
    if (in_push_i) memory[write_q[IndexWidth-1:0]] <= in_i;
    if (in_push_i) write_q <= write_q + 1'b1;
    write_gray_q <= to_gray(write_q);
    read_seen_q  <= from_gray(read_gray_seen);
    used_q       <= write_q - read_seen_q;
    // Two pushes may not be counted yet, and three more are promised.
    in_room_o    <= used_q < pointer_t'(Depth - 4);
    if (in_rst_i) begin
      write_q <= '0;
      write_gray_q <= '0;
      read_seen_q <= '0;
      used_q <= '0;
      in_room_o <= '0;
    end
  end

  // ---- Read side ----

  logic filled;
  assign filled = read_gray_q != write_gray_seen;

  always_ff @(posedge out_clk_i) begin
    if (!out_valid_o || out_ready_i) begin
      out_o       <= memory[read_q[IndexWidth-1:0]];
      out_valid_o <= filled;
      if (filled) begin
        read_q <= read_q + 1'b1;
        read_gray_q <= to_gray(read_q + 1'b1);
      end
    end
    if (out_rst_i) begin
      read_q <= '0;
      read_gray_q <= '0;
      out_valid_o <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge in_clk_i) begin
    if (!in_rst_i && in_push_i) NeverOverflows: assert (write_q - read_seen_q < pointer_t'(Depth));
  end
`endif
endmodule
