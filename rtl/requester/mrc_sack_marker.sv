`include "mrc_assert.svh"

// Records which packets above the cumulative PSN have arrived, one 32-bit word a cycle, and clears
// each word as the first of its PSNs is given out. A SACK takes four cycles, or one without a
// bitmap, and each word is written three cycles after its step.
module mrc_sack_marker import mrc_core_pkg::*, mrc_requester_pkg::*; #(
  parameter int unsigned WindowSlots = 131072
) (
  input  logic        clk_i,
  input  logic        rst_i,

  input  allocation_t allocation_i,

  input  marks_t      marks_i,
  input  logic        marks_valid_i,
  output logic        marks_room_o,  // For eight more.

  output mark_write_t write_o,
  output logic        idle_o
);
  marks_t marks;
  logic marks_valid, no_marks, clear, stepping, done;

  // Steps 0 to 2 are the words that the bitmap straddles; step 3 is the packet that drew the SACK.
  localparam logic [1:0] TriggerStep = 2'd3;
  logic [1:0] step_q, step;

  mrc_credit_fifo #(.data_t(marks_t), .Depth(16), .Slack(9)) u_marks (
    .clk_i, .rst_i, .in_i(marks_i), .push_i(marks_valid_i), .room_o(marks_room_o),
    .out_o(marks), .out_valid_o(marks_valid), .out_ready_i(stepping && done), .empty_o(no_marks)
  );

  assign clear = allocation_i.valid && (allocation_i.psn[4:0] == '0 || allocation_i.first_of_qp);
  assign stepping = marks_valid && !clear;
  assign step = marks.has_bitmap ? step_q : TriggerStep;
  assign done = step == TriggerStep;

  logic [3:1] valid_q, clear_q;
  span_t span_q;
  logic [12:0] psn_q;
  logic [63:0] pair_q;
  mark_index_t index2_q, index3_q;
  bitmap_word_t bits2_q, bits3_q, stored;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[2:1], clear || marks_valid};
    clear_q <= {clear_q[2:1], clear};
    if (stepping) step_q <= done ? '0 : step_q + 1'b1;

    if (clear) begin
      span_q <= allocation_i.span;
      psn_q <= 13'(allocation_i.psn);
    end else if (marks_valid) begin
      span_q <= marks.span;
      psn_q  <= done ? marks.trigger_psn : marks.bitmap_psn + {6'b0, step, 5'b0};
      unique case (step)
        2'd0: pair_q <= {marks.bitmap[31:0], 32'b0};
        2'd1: pair_q <= marks.bitmap;
        2'd2: pair_q <= {32'b0, marks.bitmap[63:32]};
        TriggerStep: pair_q <= 64'(marks.has_trigger) << 32;
      endcase
    end

    if (valid_q[1]) begin
      index2_q <= mark_index(span_q, psn_q[12:5]);
      bits2_q  <= bitmap_word_t'((pair_q << psn_q[4:0]) >> 32);
    end
    if (valid_q[2]) begin
      index3_q <= index2_q;
      bits3_q <= bits2_q;
    end
    if (rst_i) begin
      valid_q <= '0;
      step_q <= '0;
    end
  end

  assign write_o = '{valid: valid_q[3], index: index3_q, word: clear_q[3] ? '0 : stored | bits3_q};

  mrc_table #(.index_t(mark_index_t), .Depth(WindowSlots / 16)) u_bitmap (
    .clk_i, .write_i(write_o.valid), .write_index_i(write_o.index), .write_data_i(write_o.word),
    .read_i(valid_q[2]), .read_index_i(index2_q), .data_o(stored)
  );

  assign idle_o = no_marks && valid_q == '0;

  logic unused;
  assign unused = ^{
      allocation_i.qp, allocation_i.identity, allocation_i.full, allocation_i.immediate,
      allocation_i.signalled
  };

  `MRC_ASSERT_IF(StepsOnlyThroughABitmap, step_q != '0, marks_valid && marks.has_bitmap)
endmodule
