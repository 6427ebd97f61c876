// The RAM behind the request cache, for one column of its rows.
module mrc_cache_rows import mrc_requester_pkg::*; #(
  parameter int unsigned Entries       = 4096,
  parameter int unsigned ResendEntries = 64,
  parameter int unsigned Width         = 256
) (
  input  logic             clk_i,

  input  logic             write_i,
  input  cache_row_t       write_row_i,
  input  logic [Width-1:0] data_i,

  input  logic             read_i,
  input  cache_row_t       read_row_i,
  output logic [Width-1:0] data_o
);
  if (4 * ResendEntries > Entries) begin : gen_too_small
    $error("The cache needs four entries for each of the resends'");
  end

  localparam int unsigned EntryWidth = $clog2(Entries);
  typedef logic [EntryWidth+1:0] index_t;
  typedef logic [Width-1:0] data_t;

  // Three quarters hold each request's three rows. The resends take the start of the fourth.
  function automatic index_t index(cache_row_t at);
    return at.resend ? {2'd3, EntryWidth'({at.entry, at.row})} : {at.row, EntryWidth'(at.entry)};
  endfunction

  if (Entries < 1024) begin : gen_one_ram
    mrc_table #(.data_t(data_t), .index_t(index_t), .Depth(4 * Entries), .Forward(1'b0)) u_rows (
      .clk_i, .write_i, .write_index_i(index(write_row_i)), .write_data_i(data_i),
      .read_i, .read_index_i(index(read_row_i)), .data_o
    );
  end else begin : gen_quarters
    data_t quarters[4];
    logic [1:0] quarter_q;
    index_t write_index, read_index;

    assign write_index = index(write_row_i);
    assign read_index = index(read_row_i);

    for (genvar i = 0; i < 4; i++) begin : gen_quarter
      mrc_table #(
        .data_t(data_t), .index_t(index_t), .Depth(i == 3 ? 4 * ResendEntries : Entries),
        .Forward(1'b0)
      ) u_rows (
        .clk_i, .write_i(write_i && write_index[EntryWidth+:2] == 2'(i)),
        .write_index_i(write_index), .write_data_i(data_i),
        .read_i(read_i && read_index[EntryWidth+:2] == 2'(i)), .read_index_i(read_index),
        .data_o(quarters[i])
      );
    end

    always_ff @(posedge clk_i) if (read_i) quarter_q <= read_index[EntryWidth+:2];
    assign data_o = quarters[quarter_q];
  end
endmodule
