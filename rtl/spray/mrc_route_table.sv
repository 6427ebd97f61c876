`include "mrc_assert.svh"

// The words of each QP's settings that go into its frames' headers, from `local_qp` to `segment`.
// Wide lanes need them all in one cycle. Narrow ones can wait while a single RAM reads them in
// turn.
module mrc_route_table import mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned Qps    = 1024,
  parameter bit          Serial = 1'b0
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t qp_write_i,

  input  logic            read_i,  // If Serial, not again before valid_o.
  input  qp_t             qp_i,

  output qp_settings_t    settings_o,
  output logic            valid_o
);
  localparam int unsigned First = (QpsLocalQpAddr - QpsAddr) / 4;
  localparam int unsigned Count = (QpsLossAddr - QpsLocalQpAddr) / 4;

  if (Serial) begin : gen_serial
    typedef struct packed {qp_t qp; logic [4:0] word;} index_t;

    index_t write_index, read_index;
    logic [Count-1:0][31:0] words_q;
    logic [31:0] word;
    logic [4:0] word_q;
    logic reading_q, arriving_q;
    qp_t qp_q;

    assign write_index = '{qp: qp_t'(qp_write_i.index), word: qp_write_i.word};
    assign read_index = '{qp: qp_q, word: word_q};

    mrc_table #(.index_t(index_t), .Depth(32 * Qps)) u_words (
      .clk_i, .write_i(qp_write_i.valid && !qp_write_i.clear),
      .write_index_i(write_index), .write_data_i(qp_write_i.data),
      .read_i(reading_q), .read_index_i(read_index), .data_o(word)
    );

    always_ff @(posedge clk_i) begin
      if (reading_q) begin
        reading_q <= word_q != 5'(First + Count - 1);
        word_q <= word_q + 1'b1;
      end
      if (read_i) begin
        reading_q <= 1'b1;
        word_q <= 5'(First);
        qp_q <= qp_i;
      end
      arriving_q <= reading_q;
      if (arriving_q) words_q <= {word, words_q[Count-1:1]};
      valid_o <= arriving_q && !reading_q;
      if (rst_i) begin
        reading_q <= '0;
        arriving_q <= '0;
        valid_o <= '0;
      end
    end

    assign settings_o = qp_settings_t'({words_q, (32 * First)'(0)});

    logic unused;
    assign unused = ^qp_write_i.index;

    `MRC_ASSERT_IF(OneReadAtATime, read_i, !reading_q && !arriving_q)
  end else begin : gen_parallel
    mrc_settings_table #(
      .entry_t(qp_settings_t), .Depth(Qps),
      .Enables(qp_words(QpsLocalQpAddr, 1) | qp_words(QpsTermsAddr, 1)),
      .Words(qp_words(QpsLocalQpAddr, Count) & ~qp_words(QpsPathsAddr, 1))
    ) u_settings (
      .clk_i, .write_i(qp_write_i), .read_i, .read_index_i(qp_i), .entry_o(settings_o)
    );

    always_ff @(posedge clk_i) valid_o <= read_i && !rst_i;
  end
endmodule
