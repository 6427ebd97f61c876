`include "mrc_assert.svh"

// Puts a flag before a frame and its CRC and a flag after it, and escapes what would look like one.
module mrc_frame_sender import mrc_board_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,

  input  logic [7:0] data_i,
  input  logic       last_i,
  input  logic       valid_i,
  output logic       ready_o,

  output logic [7:0] byte_o,
  output logic       byte_valid_o,
  input  logic       byte_ready_i
);
  typedef enum logic [2:0] {Open, Take, Sum, Escape, Send, Crc, Close} state_e;

  state_e state_q;
  logic [31:0] crc_q;
  logic [7:0] data_q;
  logic [2:0] crc_sent_q;
  logic ended_q, special;

  assign ready_o = state_q == Take;
  assign special = data_q == FrameFlag || data_q == FrameEscape;

  always_ff @(posedge clk_i) begin
    if (byte_ready_i) byte_valid_o <= 1'b0;
    unique case (state_q)
      Open: if (valid_i && !byte_valid_o) begin
        byte_valid_o <= 1'b1;
        byte_o <= FrameFlag;
        crc_q <= 32'hFFFF_FFFF;
        crc_sent_q <= 3'd0;
        state_q <= Take;
      end
      Take: begin
        data_q <= data_i;
        ended_q <= last_i;
        if (valid_i) state_q <= Sum;
      end
      Sum: begin
        crc_q   <= frame_crc(crc_q, data_q);
        state_q <= Escape;
      end
      Escape: if (!byte_valid_o) begin
        byte_valid_o <= special;
        byte_o <= FrameEscape;
        if (special) data_q <= data_q ^ FrameEscapedBit;
        state_q <= Send;
      end
      Send: if (!byte_valid_o) begin
        byte_valid_o <= 1'b1;
        byte_o <= data_q;
        state_q <= !ended_q ? Take : crc_sent_q[2] ? Close : Crc;
      end
      Crc: begin
        data_q     <= ~crc_q[8*crc_sent_q[1:0]+:8];
        crc_sent_q <= crc_sent_q + 1'b1;
        state_q    <= Escape;
      end
      default: if (!byte_valid_o) begin
        byte_valid_o <= 1'b1;
        byte_o <= FrameFlag;
        state_q <= Open;
      end
    endcase
    if (rst_i) begin
      state_q <= Open;
      byte_valid_o <= 1'b0;
    end
  end

  `MRC_ASSERT_HELD(ByteHeld, byte_valid_o, byte_ready_i, byte_o)
endmodule
