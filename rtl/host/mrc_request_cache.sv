`include "mrc_assert.svh"

// Holds fetched send requests until their packets are built, and checks each one as it arrives.
module mrc_request_cache
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned CacheEntries  = 4096,
  parameter int unsigned ResendEntries = 64,
  parameter int unsigned RingBytes     = 32
) (
  input  logic                   clk_i,
  input  logic                   rst_i,
  input  logic                   room_i,  // Whoever takes loaded_o has room for three more.

  input  fetch_t                 fetch_i,
  input  logic                   fetch_valid_i,
  output logic                   fetch_ready_o,

  input  logic [8*RingBytes-1:0] rdata_i,
  input  logic [1:0]             rresp_i,
  input  logic                   rlast_i,
  input  logic                   rvalid_i,
  output logic                   rready_o,

  output fetch_t                 loaded_o,
  output summary_t               summary_o,
  output logic                   loaded_valid_o,

  input  logic                   read_i,
  input  cache_row_t             read_row_i,
  output logic [255:0]           row_o,

  output logic                   idle_o
);
  if (!(RingBytes inside {4, 8, 16, 32})) begin : gen_bad_width
    $error("RingBytes must be 4, 8, 16 or 32");
  end

  localparam int unsigned BeatWords = RingBytes / 4;
  localparam int unsigned MaxInline = 96;

  logic beat, last;
  logic [4:0] next_word_q;  // Of the request: row and column.

  assign rready_o = fetch_valid_i && room_i;
  assign beat = rvalid_i && rready_o;
  assign last = next_word_q == 5'(RequestBytes / 4 - BeatWords);
  assign fetch_ready_o = beat && last;

  logic [BeatWords-1:0][31:0] data_q;
  logic [4:0] word_q;
  logic valid_q, last_q, failed_q;
  fetch_t fetch_q;

  always_ff @(posedge clk_i) begin
    valid_q <= beat;
    if (beat) begin
      next_word_q <= last ? '0 : next_word_q + 5'(BeatWords);
      data_q <= rdata_i;
      word_q <= next_word_q;
      last_q <= last;
      fetch_q <= fetch_i;
      failed_q <= rresp_i[1] || (failed_q && next_word_q != '0);
    end
    if (rst_i) begin
      valid_q <= '0;
      next_word_q <= '0;
    end
  end

  for (genvar column = 0; column < 8; column += BeatWords) begin : gen_column
    mrc_cache_rows #(
      .Entries(CacheEntries), .ResendEntries(ResendEntries), .Width(32 * BeatWords)
    ) u_rows (
      .clk_i, .write_i(valid_q && word_q[2:0] == 3'(column)),
      .write_row_i(cache_row_t'{entry: fetch_q.entry, resend: fetch_q.resend, row: word_q[4:3]}),
      .data_i(data_q),
      .read_i, .read_row_i, .data_o(row_o[32*column+:32*BeatWords])
    );
  end

  request_control_t control_q;
  logic [31:0] length_q;
  tx_outcome_e outcome;

  always_comb begin
    outcome = TxSent;
    if (length_q > (control_q.is_inline ? MaxInline : 32'h8000_0000)) outcome = TxBadLength;
    if (control_q.opcode > 8'(RequestOpcodeWriteWithImmediate)) outcome = TxBadRequest;
    if (!control_q.is_inline && control_q.entries > 8'd4) outcome = TxBadRequest;
    if (failed_q) outcome = TxBusError;
  end

  always_ff @(posedge clk_i) begin
    if (valid_q && word_q == '0) control_q <= data_q[0];
    if (valid_q && word_q == 5'(BeatWords > 1 ? 0 : 1)) length_q <= data_q[1%BeatWords];

    loaded_valid_o <= valid_q && last_q;
    if (valid_q && last_q) begin
      loaded_o  <= fetch_q;
      // A bad request still takes a PSN, and comes back from its lane as a fault like any other.
      summary_o <= '{
          length: outcome == TxSent ? length_q : '0,
          immediate: control_q.opcode[0] && outcome == TxSent,
          signalled: control_q.signalled,
          last_gather: control_q.is_inline || control_q.entries[2:0] == '0
                           ? '0 : control_q.entries[1:0] - 1'b1,
          outcome: outcome
      };
    end
    if (rst_i) loaded_valid_o <= 1'b0;
  end

  assign idle_o = !valid_q && !loaded_valid_o;

  logic unused;
  assign unused = ^{rresp_i[0], rlast_i, control_q.reserved19, control_q.solicited};

  `MRC_ASSERT_IF(BurstsHaveTheirLength, beat, rlast_i == last)
endmodule
