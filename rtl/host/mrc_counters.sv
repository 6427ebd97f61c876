// 64-bit event counters in one block RAM. Each has a few bits in flip-flops, which a scan moves
// into the RAM before they can overflow, and a read moves at once. The scan runs only while some
// are due.
module mrc_counters import mrc_core_pkg::*; #(
  parameter int unsigned Counters = 96
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  settings_write_t     clear_i,

  input  logic [Counters-1:0] events_i,

  input  logic                read_i,  // One at a time.
  input  logic [6:0]          read_index_i,
  output logic [63:0]         value_o,
  output logic                value_valid_o,

  output logic                idle_o
);
  localparam int unsigned IndexWidth = $clog2(Counters);
  // The top bit calls the scan. Its round takes four cycles a counter when all are due, and reads
  // can double that.
  localparam int unsigned Width = $clog2(8 * Counters) + 1;

  typedef logic [IndexWidth-1:0] index_t;

  logic [Counters-1:0][Width-1:0] recent_q;
  logic [Counters-1:0] events_q, due_q;
  index_t scan_q, index_q, asked_index_q;
  logic [3:1] valid_q;
  logic [Width-1:0] moved_q;
  logic [63:0] stored;
  logic asked_q, reading_q, reads, scans, clearing;

  assign reads = asked_q && valid_q == '0;
  assign scans = due_q != '0 && !asked_q && valid_q == '0;
  assign clearing = clear_i.valid && clear_i.clear;

  mrc_table #(
    .data_t(logic [63:0]), .index_t(index_t), .Depth(2 ** IndexWidth), .Forward(1'b0)
  ) u_totals (
    .clk_i, .write_i(clearing || valid_q[3]),
    .write_index_i(clearing ? index_t'(clear_i.index) : index_q), .write_data_i(value_o),
    .read_i(valid_q[1]), .read_index_i(index_q), .data_o(stored)
  );

  always_ff @(posedge clk_i) begin
    events_q <= events_i;
    if (events_q != '0 || valid_q[1]) begin
      for (int i = 0; i < Counters; i++) begin
        if (valid_q[1] && index_q == index_t'(i)) begin
          recent_q[i] <= Width'(events_q[i]);
          due_q[i] <= 1'b0;
        end else if (events_q[i]) begin
          recent_q[i] <= recent_q[i] + 1'b1;
          due_q[i] <= recent_q[i][Width-1];
        end
      end
    end

    if (reads) asked_q <= 1'b0;
    if (read_i) begin
      asked_q <= 1'b1;
      asked_index_q <= index_t'(read_index_i);
    end
    if (scans) scan_q <= 32'(scan_q) == Counters - 1 ? '0 : scan_q + 1'b1;

    valid_q <= {valid_q[2:1], reads || (scans && due_q[scan_q])};
    if (reads || scans) begin
      reading_q <= reads;
      index_q <= reads ? asked_index_q : scan_q;
    end
    if (valid_q[1]) moved_q <= recent_q[index_q];
    if (valid_q[2]) value_o <= stored + 64'(moved_q);
    if (rst_i) begin
      recent_q <= '0;
      events_q <= '0;
      due_q <= '0;
      scan_q <= '0;
      asked_q <= '0;
      valid_q <= '0;
      value_o <= '0;
    end
  end

  assign value_valid_o = valid_q[3] && reading_q;
  assign idle_o = events_q == '0 && due_q == '0 && !asked_q && valid_q == '0;

  logic unused;
  assign unused = ^{clear_i.word, clear_i.data, read_index_i};
endmodule
