`include "mrc_assert.svh"

// First-word-fall-through queue. It cuts every combinational path between its two sides.
// Depth 1 is a plain register at half rate. Distributed RAM shows an entry one cycle after its
// push, block RAM two. count_o counts an entry from the cycle after its push until its pop.
module mrc_fifo #(
  parameter type         data_t   = logic [31:0],
  parameter int unsigned Depth    = 16,
  parameter bit          BlockRam = Depth > 64,
  localparam int unsigned CountWidth = $clog2(Depth) + 1
) (
  input  logic                  clk_i,
  input  logic                  rst_i,

  input  data_t                 in_i,
  input  logic                  in_valid_i,
  output logic                  in_ready_o,

  output data_t                 out_o,
  output logic                  out_valid_o,
  input  logic                  out_ready_i,

  output logic [CountWidth-1:0] count_o
);
  if (Depth != 2 ** $clog2(Depth)) begin : gen_bad_depth
    $error("Depth must be a power of two");
  end

  logic push, pop;
  assign in_ready_o = !count_o[CountWidth-1];
  assign push = in_valid_i && in_ready_o;
  assign pop = out_valid_o && out_ready_i;

  always_ff @(posedge clk_i) begin
    if (push != pop) count_o <= count_o + (pop ? '1 : CountWidth'(1));
    if (rst_i) count_o <= '0;
  end

  if (Depth == 1) begin : gen_register
    assign out_valid_o = count_o[0];
    // Not only on a push, which keeps the sender's logic away from a wide register's enable.
    always_ff @(posedge clk_i) if (in_ready_o) out_o <= in_i;
  end else begin : gen_ram
    logic [CountWidth-2:0] write_q, read_q;
    logic read;

    always_ff @(posedge clk_i) begin
      if (push) write_q <= write_q + 1'b1;
      if (read) read_q <= read_q + 1'b1;
      if (rst_i) begin
        write_q <= '0;
        read_q <= '0;
      end
    end

    if (BlockRam) begin : gen_block
      // The RAM's read register is the output stage, so the RAM itself never fills.
      assign read = write_q != read_q && (!out_valid_o || out_ready_i);

      mrc_ram #(.data_t(data_t), .Depth(Depth)) u_ram (
        .clk_i,
        .write_i(push), .write_addr_i(write_q), .write_data_i(in_i),
        .read_i(read), .read_addr_i(read_q), .read_data_o(out_o)
      );

      always_ff @(posedge clk_i) begin
        if (read || pop) out_valid_o <= read;
        if (rst_i) out_valid_o <= 1'b0;
      end
    end else begin : gen_distributed
      (* ram_style = "distributed" *) logic [$bits(data_t)-1:0] memory[Depth];

      assign read = pop;
      assign out_o = memory[read_q];

      always_ff @(posedge clk_i) begin
        if (push) memory[write_q] <= in_i;
        if (push != pop) out_valid_o <= push || count_o != CountWidth'(1);
        if (rst_i) out_valid_o <= 1'b0;
      end
    end
  end

  `MRC_ASSERT_IF(OffersOnlyWhatItHolds, out_valid_o, count_o != '0)
endmodule
