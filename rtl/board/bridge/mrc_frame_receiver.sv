// Finds frames in a stream of bytes, at most one in four cycles, and checks their CRC. Any flag
// starts a frame, so damage never reaches beyond the next one.
module mrc_frame_receiver import mrc_board_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,

  input  logic [7:0] byte_i,
  input  logic       byte_valid_i,
  input  logic       listen_i,  // A frame is ignored unless this stays high from its first flag.

  output logic [7:0] data_o,
  output logic       data_valid_o,
  output logic [6:0] index_o,   // Of the byte; with good_o, the frame's length. It counts the CRC.
  output logic       good_o,
  output logic       bad_o
);
  logic [31:0] crc_q;
  logic open_q, escaped_q, overlong_q, intact_q, flag_q, restart_q;

  always_ff @(posedge clk_i) begin
    flag_q       <= byte_valid_i && byte_i == FrameFlag;
    data_o       <= escaped_q ? byte_i ^ FrameEscapedBit : byte_i;
    data_valid_o <= byte_valid_i && open_q && byte_i != FrameFlag && byte_i != FrameEscape;
    if (byte_valid_i) escaped_q <= byte_i == FrameEscape;

    if (data_valid_o) begin
      crc_q   <= frame_crc(crc_q, data_o);
      index_o <= index_o + 1'b1;
      if (index_o == '1) overlong_q <= 1'b1;
    end
    intact_q <= crc_q == FrameCrcResidue && !overlong_q;

    good_o    <= flag_q && open_q && intact_q;
    bad_o     <= flag_q && open_q && !intact_q && index_o != '0;
    restart_q <= flag_q || rst_i;
    if (restart_q) begin
      crc_q <= '1;
      index_o <= '0;
      overlong_q <= '0;
    end
    if (flag_q) open_q <= 1'b1;
    if (!listen_i || rst_i) open_q <= 1'b0;
    if (rst_i) begin
      flag_q <= '0;
      data_valid_o <= '0;
      good_o <= '0;
      bad_o <= '0;
    end
  end
endmodule
