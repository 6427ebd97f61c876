`include "mrc_assert.svh"

// The QPs (or CQs) that an engine has reason to look at, each at most once, served in turn.
// Write the state first and wake afterwards: a wake of what is already queued is merged with it.
module mrc_work_queue import mrc_lane_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned Entries = 1024,
  parameter int unsigned Sources = 1,
  // The queue takes one wake a cycle. With this, a source that is ahead of it drops its repeats.
  parameter bit          Merges  = 1'b0
) (
  input  logic                     clk_i,
  input  logic                     rst_i,
  input  settings_write_t          clear_i,  // The scan after reset.

  // A source may push eight more times after its room falls.
  input  qp_t                      wake_index_i[Sources],
  input  logic [Sources-1:0]       wake_i,
  output logic [Sources-1:0]       wake_room_o,

  // The engine's own wake, which is always taken.
  input  qp_t                      again_index_i,
  input  logic                     again_i,

  output qp_t                      index_o,
  output logic                     valid_o,
  input  logic                     ready_i,

  output logic [$clog2(Entries):0] count_o,
  output logic                     settled_o  // No wake is on its way into the queue.
);
  localparam int unsigned IndexWidth = $clog2(Entries);
  typedef logic [IndexWidth-1:0] index_t;
  typedef struct packed {index_t index; logic parity;} entry_t;

  index_t waiting[Sources];
  logic [Sources-1:0] waiting_valid, grant;
  logic [(Sources > 1 ? $clog2(Sources) : 1)-1:0] source;

  for (genvar i = 0; i < Sources; i++) begin : gen_source
    index_t latest_q;
    logic empty, repeats, unused_index_bits;

    assign unused_index_bits = ^wake_index_i[i];
    assign repeats = Merges && !empty && index_t'(wake_index_i[i]) == latest_q;
    always_ff @(posedge clk_i) if (wake_i[i]) latest_q <= index_t'(wake_index_i[i]);

    mrc_credit_fifo #(.data_t(index_t), .Depth(16), .Slack(8)) u_wakes (
      .clk_i, .rst_i,
      .in_i(index_t'(wake_index_i[i])), .push_i(wake_i[i] && !repeats), .room_o(wake_room_o[i]),
      .out_o(waiting[i]), .out_valid_o(waiting_valid[i]), .out_ready_i(grant[i] && !again_i),
      .empty_o(empty)
    );
  end

  mrc_arbiter #(.Inputs(Sources)) u_arbiter (
    .clk_i, .rst_i, .request_i(waiting_valid), .grant_o(grant), .index_o(source),
    .taken_i(waiting_valid != '0 && !again_i)
  );

  index_t woken_q;
  logic woken_valid_q, clearing;
  assign clearing = clear_i.valid && clear_i.clear;

  always_ff @(posedge clk_i) begin
    woken_valid_q <= again_i || waiting_valid != '0;
    if (again_i) woken_q <= index_t'(again_index_i);
    else if (waiting_valid != '0) woken_q <= waiting[Sources > 1 ? source : '0];
    if (rst_i) woken_valid_q <= 1'b0;
  end

  // An index is queued while its two bits differ, which gives push and pop a write port each.
  // A LUT RAM is 64 deep and several bits wide, so a large queue packs its bits into 64 rows.
  localparam int unsigned Rows = Entries < 64 ? Entries : 64;
  localparam int unsigned Columns = Entries / Rows;

  typedef logic [$clog2(Rows)-1:0] row_t;
  typedef logic [Columns-1:0] bits_t;

  function automatic bits_t column_of(index_t index);
    return bits_t'(1) << (32'(index) / Rows);
  endfunction

  (* ram_style = "distributed" *) bits_t pushed[Rows];
  (* ram_style = "distributed" *) bits_t popped[Rows];
  entry_t head, tail;
  bits_t pushed_row, popped_row, after_push, after_pop;
  row_t push_row, pop_row;
  logic was_pushed, was_popped, push, in_ready;

  assign pushed_row = pushed[row_t'(woken_q)];
  assign popped_row = popped[row_t'(woken_q)];
  assign was_pushed = 1'(pushed_row >> (32'(woken_q) / Rows));
  assign was_popped = 1'(popped_row >> (32'(woken_q) / Rows));
  assign push = woken_valid_q && was_pushed == was_popped;
  assign tail = '{index: woken_q, parity: !was_popped};

  assign push_row = clearing ? row_t'(clear_i.index) : row_t'(woken_q);
  assign pop_row = clearing ? row_t'(clear_i.index) : row_t'(head.index);
  assign after_push = pushed_row ^ column_of(woken_q);
  assign after_pop = (popped[row_t'(head.index)] & ~column_of(head.index)) |
                     (head.parity ? column_of(head.index) : '0);

  always_ff @(posedge clk_i) begin
    if (push || clearing) pushed[push_row] <= clearing ? '0 : after_push;
    if ((valid_o && ready_i) || clearing) popped[pop_row] <= clearing ? '0 : after_pop;
  end

  mrc_fifo #(.data_t(entry_t), .Depth(Entries)) u_queue (
    .clk_i, .rst_i,
    .in_i(tail), .in_valid_i(push), .in_ready_o(in_ready),
    .out_o(head), .out_valid_o(valid_o), .out_ready_i(ready_i), .count_o
  );

  assign index_o = qp_t'(head.index);
  assign settled_o = waiting_valid == '0 && !woken_valid_q;

  logic unused;
  assign unused = ^{clear_i.word, clear_i.data, again_index_i, in_ready};

  `MRC_ASSERT_IF(HoldsEveryIndex, push, in_ready)
endmodule
