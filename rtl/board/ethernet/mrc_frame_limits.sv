// Judges each received frame, and sees that every frame ends: it cuts a giant short, and closes a
// frame whose words stop coming because the PHY's clock has. The rest of either is discarded.
//
// It takes a word only while ready_i is high, and passes it on in the next cycle.
module mrc_frame_limits import mrc_system_pkg::*, mrc_ethernet_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,

  input  mac_rx_word_t   word_i,
  input  logic           valid_i,
  input  logic           ready_i,

  output frame_word_t    word_o,
  output frame_counter_e fault_o,  // With the last word. RxNic if there is none.
  output logic           valid_o
);
  // Words are 32 ns apart, so this is ample for a core clock of up to 500 MHz.
  localparam int unsigned TimeoutLog = 6;

  logic [$clog2(MaxFrameBytes / 4)-1:0] words_q;  // Before this one.
  logic [TimeoutLog:0] silence_q;
  logic open_q, discarding_q, at_min_q, past_min_q, at_max_q;
  logic take, abandon, giant, runt;

  assign take    = valid_i && ready_i;
  assign abandon = open_q && silence_q[TimeoutLog] && !valid_i && ready_i;
  assign giant   = at_max_q && !word_i.word.last;
  assign runt    = !past_min_q && !(at_min_q && word_i.word.keep[3]);

  always_ff @(posedge clk_i) begin
    word_o  <= word_i.word;
    valid_o <= take && !discarding_q || abandon;
    if (!valid_i || giant) begin
      word_o.keep <= '1;
      word_o.last <= '1;
    end

    if (!valid_i) fault_o <= RxError;
    else if (giant) fault_o <= RxGiant;
    else if (word_i.broken) fault_o <= RxError;
    else if (runt) fault_o <= RxRunt;
    else fault_o <= word_i.bad_fcs ? RxBadFcs : RxNic;

    silence_q <= valid_i ? '0 : silence_q + 1'b1;
    if (take) begin
      words_q      <= words_q + 1'b1;
      at_min_q     <= 32'(words_q) == MinFrameBytes / 4 - 2;
      past_min_q   <= past_min_q || at_min_q;
      at_max_q     <= 32'(words_q) == MaxFrameBytes / 4 - 2;
      open_q       <= !word_i.word.last && !giant && !discarding_q;
      discarding_q <= !word_i.word.last && (giant || discarding_q);
    end
    if (abandon) begin
      open_q <= 1'b0;
      discarding_q <= 1'b1;
    end
    if (rst_i || take && word_i.word.last) begin
      words_q <= '0;
      at_min_q <= '0;
      past_min_q <= '0;
      at_max_q <= '0;
    end
    if (rst_i) begin
      open_q <= '0;
      discarding_q <= '0;
      valid_o <= '0;
      silence_q <= '0;
    end
  end
endmodule
