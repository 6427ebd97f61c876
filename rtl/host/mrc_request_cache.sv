`include "mrc_assert.svh"

// Holds fetched send requests until their packets are built, and checks each one as it arrives.
// It takes a beat a cycle, and announces a request two cycles after its last beat.
module mrc_request_cache
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned CacheEntries  = 4096,
  parameter int unsigned ResendEntries = 64,
  parameter int unsigned RingBytes     = 64,
  localparam int unsigned RowBytes     = cache_row_bytes(RingBytes)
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

  output fetch_t                 loaded_o,  // One for each request of a fetch.
  output summary_t               summary_o,
  output logic                   loaded_valid_o,

  // The row that holds that place comes two cycles later.
  input  logic                   read_i,
  input  cache_place_t           read_place_i,
  output logic [8*RowBytes-1:0]  row_o,

  output logic                   idle_o
);
  if (!(RingBytes inside {4, 8, 16, 32, 64})) begin : gen_bad_width
    $error("RingBytes must be 4, 8, 16, 32 or 64");
  end

  localparam int unsigned BeatWords = RingBytes / 4, RowWords = RowBytes / 4;
  localparam int unsigned MaxInline = RequestBytes - QuarterBytes;

  typedef logic [$clog2(RequestBytes / 4)-1:0] word_t;  // Of a request.

  logic beat, ends_request;
  word_t next_word_q;
  fetch_count_t arrived_q;  // Requests of this fetch.

  assign rready_o = fetch_valid_i && room_i;
  assign beat = rvalid_i && rready_o;
  assign ends_request = next_word_q == word_t'(RequestBytes / 4 - BeatWords);
  assign fetch_ready_o = beat && ends_request && arrived_q == fetch_i.more;

  logic [BeatWords-1:0][31:0] data_q;
  word_t word_q;
  logic valid_q, last_q, failed_q;
  fetch_t fetch_q;

  always_ff @(posedge clk_i) begin
    valid_q <= beat;
    if (beat) begin
      next_word_q <= next_word_q + word_t'(BeatWords);
      // Nothing is counted where every fetch is of one request, which lets this fold away there.
      if (ends_request) arrived_q <= fetch_i.more == '0 || fetch_ready_o ? '0 : arrived_q + 1'b1;
      data_q <= rdata_i;
      word_q <= next_word_q;
      last_q <= ends_request;
      failed_q <= rresp_i[1] || (failed_q && next_word_q != '0);

      // A fetch stays within an aligned group of requests, so nothing carries out of these bits.
      fetch_q <= fetch_i;
      fetch_q.more <= fetch_i.more - arrived_q;
      fetch_q.msn[$bits(arrived_q)-1:0] <= fetch_count_t'(fetch_i.msn) + arrived_q;
      fetch_q.entry[$bits(arrived_q)-1:0] <= fetch_count_t'(fetch_i.entry) + arrived_q;
    end
    if (rst_i) begin
      valid_q <= '0;
      next_word_q <= '0;
      arrived_q <= '0;
    end
  end

  cache_place_t write_place;
  assign write_place = '{entry: fetch_q.entry, resend: fetch_q.resend, quarter: word_q[4:3]};

  for (genvar column = 0; column < RowWords; column += BeatWords) begin : gen_column
    mrc_cache_rows #(
      .Entries(CacheEntries), .ResendEntries(ResendEntries), .Rows(RequestBytes / RowBytes),
      .Width(32 * BeatWords)
    ) u_rows (
      .clk_i, .write_i(valid_q && 32'(word_q) % RowWords == column), .write_place_i(write_place),
      .data_i(data_q),
      .read_i, .read_place_i, .data_o(row_o[32*column+:32*BeatWords])
    );
  end

  request_control_t control_q;
  logic [31:0] length_q;
  tx_outcome_e outcome;
  logic is_inline;
  logic [1:0] last_quarter;

  // A request with no gather list is as good as one with no inline data.
  assign is_inline = control_q.is_inline || control_q.entries == '0;
  assign last_quarter = 2'(length_q[6:0] > 7'(QuarterBytes)) +
                        2'(length_q[6:0] > 7'(2 * QuarterBytes));

  always_comb begin
    outcome = TxSent;
    if (length_q > (control_q.is_inline ? MaxInline : is_inline ? '0 : 32'h8000_0000)) begin
      outcome = TxBadLength;
    end
    if (control_q.opcode > 8'(RequestOpcodeWriteWithImmediate)) outcome = TxBadRequest;
    if (!control_q.is_inline && control_q.entries > 8'd4) outcome = TxBadRequest;
    if (failed_q) outcome = TxBusError;
  end

  always_ff @(posedge clk_i) begin
    if (valid_q && word_q == '0) control_q <= data_q[0];
    if (valid_q && word_q == word_t'(BeatWords > 1 ? 0 : 1)) length_q <= data_q[1%BeatWords];

    loaded_valid_o <= valid_q && last_q;
    if (valid_q && last_q) begin
      loaded_o  <= fetch_q;
      // A bad request still takes a PSN, and comes back from its lane as a fault like any other.
      summary_o <= '{
          length: outcome == TxSent ? length_q : '0,
          immediate: control_q.opcode[0] && outcome == TxSent,
          signalled: control_q.signalled,
          is_inline: is_inline,
          last_gather: outcome != TxSent ? '0
                     : is_inline ? last_quarter : control_q.entries[1:0] - 1'b1,
          outcome: outcome
      };
    end
    if (rst_i) loaded_valid_o <= 1'b0;
  end

  assign idle_o = !valid_q && !loaded_valid_o;

  logic unused;
  assign unused = ^{rresp_i[0], rlast_i, control_q.reserved19, control_q.solicited};

  `MRC_ASSERT_IF(BurstsHaveTheirLength, beat, rlast_i == fetch_ready_o)
endmodule
