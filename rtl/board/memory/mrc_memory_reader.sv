`include "mrc_assert.svh"

// The AXI4 read channels of several masters, from one RAM port that answers in two cycles. Masters
// take turns by the burst, which goes a beat a cycle. Every output is a register.
//
// Beats share one queue, so a master must not wait for another's read before it takes its own.
module mrc_memory_reader import mrc_board_pkg::*; #(
  parameter int unsigned Masters = 3,
  parameter int unsigned Bytes   = 32768,
  localparam int unsigned AddrWidth = $clog2(Bytes / 4)
) (
  input  logic                 clk_i,
  input  logic                 rst_i,

  input  memory_ar_t           burst_i[Masters],
  input  logic [Masters-1:0]   burst_valid_i,
  output logic [Masters-1:0]   burst_ready_o,
  output read_beat_t           beat_o,
  output logic [Masters-1:0]   beat_valid_o,
  input  logic [Masters-1:0]   beat_ready_i,

  output logic [AddrWidth-1:0] ram_addr_o,
  input  logic [31:0]          ram_data_i
);
  typedef logic [$clog2(Masters)-1:0] master_t;

  typedef struct packed {
    master_t master;
    logic    last;
    logic    in_ram;
    logic    in_pattern;
  } tag_t;

  master_t turn_q;
  logic [19:0] page_q;  // A burst stays in one page of 4 KiB, so one check covers it.
  logic [9:0] word_q;
  logic [7:0] left_q;
  logic busy_q, room, reads, last;
  logic [1:0] reading_q;
  logic [1:0][31:0] pattern_q;
  tag_t [1:0] tags_q;

  assign reads = busy_q && room;
  assign last = left_q == '0;
  assign ram_addr_o = AddrWidth'({page_q, word_q});

  always_ff @(posedge clk_i) begin
    burst_ready_o <= '0;
    if (!busy_q) begin
      page_q <= burst_i[turn_q].addr[31:12];
      word_q <= burst_i[turn_q].addr[11:2];
      left_q <= burst_i[turn_q].len;
      busy_q <= burst_valid_i[turn_q];
      burst_ready_o[turn_q] <= burst_valid_i[turn_q];
    end else if (room) begin
      word_q <= word_q + 1'b1;
      left_q <= left_q - 1'b1;
      busy_q <= !last;
    end
    if (busy_q ? room && last : !burst_valid_i[turn_q]) begin
      turn_q <= turn_q == master_t'(Masters - 1) ? '0 : turn_q + 1'b1;
    end

    reading_q <= {reading_q[0], reads};
    tags_q[0] <= '{master: turn_q, last: last, in_ram: page_q < 20'(Bytes / 4096),
                   in_pattern: in_pattern(page_q[19:18])};
    tags_q[1] <= tags_q[0];
    pattern_q <= {pattern_q[0], pattern_word({page_q[17:0], word_q})};
    if (rst_i) begin
      turn_q <= '0;
      busy_q <= '0;
      burst_ready_o <= '0;
      reading_q <= '0;
    end
  end

  typedef struct packed {
    master_t    master;
    read_beat_t beat;
  } entry_t;

  entry_t entry, queued;
  logic queued_valid, advance, unused_empty;

  assign entry = '{master: tags_q[1].master,
                   beat: '{last: tags_q[1].last,
                           failed: !tags_q[1].in_ram && !tags_q[1].in_pattern,
                           data: tags_q[1].in_pattern ? pattern_q[1] : ram_data_i}};

  mrc_credit_fifo #(.data_t(entry_t), .Depth(16), .Slack(4)) u_beats (
    .clk_i, .rst_i,
    .in_i(entry), .push_i(reading_q[1]), .room_o(room),
    .out_o(queued), .out_valid_o(queued_valid), .out_ready_i(advance), .empty_o(unused_empty)
  );

  assign advance = (beat_valid_o & ~beat_ready_i) == '0;

  always_ff @(posedge clk_i) begin
    if (advance) begin
      beat_o <= queued.beat;
      beat_valid_o <= queued_valid ? Masters'(1) << queued.master : '0;
    end
    if (rst_i) beat_valid_o <= '0;
  end

  `MRC_ASSERT_IF(BurstStaysInItsPage, reads && word_q == '1, last)
endmodule
