// Sends each frame with its preamble, padding and FCS, and then exactly twelve idle bytes.
// A frame whose next word is late goes on with the error signal raised, so nobody accepts it.
(* keep_hierarchy *)
module mrc_mac_tx import mrc_ethernet_pkg::*; (
  input  logic         clk_i,
  input  logic         rst_i,

  input  mac_tx_word_t word_i,
  input  logic         word_valid_i,
  output logic         word_ready_o,  // A register.

  output gmii_t        tx_o,
  output logic         frames_o,      // Changes with each frame.
  output logic         underrun_o     // Stays set until reset.
);
  localparam int unsigned FcsBytes = 4, GapBytes = 12;

  // ---- Decide what each byte is ----

  logic [7:0] preamble_at_q;  // One-hot.
  logic [31:0] bytes_q;
  logic [3:0] ends_q;
  logic [1:0] phase_q;
  logic [5:0] count_q;
  logic idle_q, preamble_q, data_q, short_q, long_enough_q, starved_q;

  // Bit n: a byte before the FCS was decided n + 1 cycles ago.
  logic [FcsBytes+GapBytes-2:0] active_q;

  always_ff @(posedge clk_i) begin
    preamble_at_q <= {preamble_at_q[6:0], idle_q && word_valid_i};
    preamble_q    <= idle_q && word_valid_i || preamble_q && !preamble_at_q[7];
    data_q        <= preamble_at_q[7] || data_q && !ends_q[0];
    phase_q       <= data_q ? phase_q + 1'b1 : '0;
    word_ready_o  <= preamble_at_q[6] || data_q && phase_q == 2'd2 && ends_q[1:0] == '0;
    bytes_q       <= word_ready_o ? word_i.data : bytes_q >> 8;
    ends_q        <= !word_ready_o ? ends_q >> 1 : word_valid_i ? word_i.ends : '0;

    short_q       <= preamble_at_q[7] || short_q && !long_enough_q;
    count_q       <= short_q ? count_q + 1'b1 : '0;
    long_enough_q <= count_q == 6'(MinFrameBytes - 2);

    active_q   <= $bits(active_q)'({active_q, preamble_q || data_q || short_q});
    idle_q     <= active_q[$high(active_q)-:2] == 2'b10 || idle_q && !word_valid_i;
    starved_q  <= word_ready_o && !word_valid_i || starved_q && !idle_q;
    frames_o   <= frames_o ^ preamble_at_q[7];
    underrun_o <= underrun_o || starved_q;

    if (rst_i) begin
      preamble_at_q <= '0;
      preamble_q <= '0;
      data_q <= '0;
      word_ready_o <= '0;
      short_q <= '0;
      active_q <= '0;
      starved_q <= '0;
      frames_o <= '0;
      underrun_o <= '0;
      idle_q <= 1'b1;
    end
  end

  // ---- Make it, and append the FCS ----

  logic [7:0] byte_q;
  logic [31:0] crc;
  logic covered_q;

  mrc_fcs u_fcs (.clk_i, .data_i(byte_q), .valid_i(covered_q), .crc_o(crc));

  always_ff @(posedge clk_i) begin
    if (data_q) byte_q <= bytes_q[7:0];
    else byte_q <= preamble_at_q[7] ? StartByte : preamble_q ? PreambleByte : '0;
    covered_q <= data_q || short_q;

    tx_o <= '{data:  active_q[0] ? byte_q : ~crc[7:0],
              valid: active_q[0] || active_q[FcsBytes],
              error: starved_q && active_q[FcsBytes]};
  end

  logic [23:0] unused_crc;
  assign unused_crc = crc[31:8];
endmodule
