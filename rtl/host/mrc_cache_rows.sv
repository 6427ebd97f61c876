// The RAM behind the request cache, for one column of its rows. A read takes two cycles.
module mrc_cache_rows import mrc_requester_pkg::*; #(
  parameter int unsigned Entries       = 4096,
  parameter int unsigned ResendEntries = 64,
  parameter int unsigned Rows          = 2,  // Of each request.
  parameter int unsigned Width         = 512
) (
  input  logic             clk_i,

  input  logic             write_i,
  input  cache_place_t     write_place_i,
  input  logic [Width-1:0] data_i,

  input  logic             read_i,
  input  cache_place_t     read_place_i,
  output logic [Width-1:0] data_o
);
  if (ResendEntries > Entries) begin : gen_too_small
    $error("The cache needs an entry for each of the resends'");
  end

  localparam int unsigned BlockRamDepth = 512;
  localparam int unsigned Depth = Entries * Rows;

  typedef logic [$clog2(Depth)-1:0] index_t;
  typedef logic [Width-1:0] data_t;

  localparam int unsigned QuartersLog = $clog2(RequestQuarters / Rows);  // In a row.

  index_t write_index, read_index;

  assign write_index = index_t'({write_place_i.entry, write_place_i.quarter} >> QuartersLog);
  assign read_index = index_t'({read_place_i.entry, read_place_i.quarter} >> QuartersLog);

  if (2 * Depth <= BlockRamDepth) begin : gen_one_ram
    mrc_large_table #(.data_t(data_t), .Depth(2 * Depth)) u_rows (
      .clk_i, .write_i, .write_index_i({write_place_i.resend, write_index}),
      .write_data_i(data_i),
      .read_i, .read_index_i({read_place_i.resend, read_index}), .data_o
    );
  end else begin : gen_two_rams
    // Yosys builds a memory from one size of block RAM. With the odd bits kept apart it can use
    // the larger size for the rest, which halves the RAMs that each address must reach.
    localparam int unsigned UltraRamDepth = 4096, WholeBits = Width / 72 * 72;
    localparam bit Splits = Depth < UltraRamDepth && WholeBits != 0 && WholeBits != Width;

    data_t rows[2];
    logic read_q, resend1_q, resend2_q;

    for (genvar resend = 0; resend < 2; resend++) begin : gen_ram
      localparam int unsigned Parts = resend == 0 && Splits ? 2 : 1;

      for (genvar part = 0; part < Parts; part++) begin : gen_part
        localparam int unsigned Low = part * WholeBits;
        localparam int unsigned Bits = part == Parts - 1 ? Width - Low : WholeBits;

        mrc_large_table #(
          .data_t(logic [Bits-1:0]), .index_t(index_t),
          .Depth(resend == 1 ? ResendEntries * Rows : Depth)
        ) u_rows (
          .clk_i, .write_i(write_i && write_place_i.resend == 1'(resend)),
          .write_index_i(write_index), .write_data_i(data_i[Low+:Bits]),
          .read_i(read_i && read_place_i.resend == 1'(resend)), .read_index_i(read_index),
          .data_o(rows[resend][Low+:Bits])
        );
      end
    end

    always_ff @(posedge clk_i) begin
      read_q <= read_i;
      if (read_i) resend1_q <= read_place_i.resend;
      if (read_q) resend2_q <= resend1_q;
    end
    assign data_o = rows[resend2_q];
  end
endmodule
