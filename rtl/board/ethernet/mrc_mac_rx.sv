// Finds each frame after its preamble, checks and strips its FCS, and packs it into words.
// It runs on the PHY's clock and never stalls. A frame of under five bytes leaves no trace.
(* keep_hierarchy *)
module mrc_mac_rx import mrc_ethernet_pkg::*; (
  input  logic         clk_i,
  input  logic         rst_i,
  input  gmii_t        rx_i,

  output mac_rx_word_t word_o,
  output logic         push_o,
  input  logic         room_i
);
  localparam logic [31:0] Residue = 32'hDEBB_20E3;

  // The bytes of the last cycles, newest first, and which of them lie after the start byte. A word
  // leaves once four more bytes show that it is not the FCS, four more show whether it is the last,
  // and two more cycles have judged the FCS.
  logic [10:0][7:0] line_q;
  logic [9:0] body_q;
  logic hunting_q, started_q, error_q;

  always_ff @(posedge clk_i) begin
    line_q    <= {line_q[9:0], rx_i.data};
    body_q    <= {body_q[8:0], rx_i.valid && (started_q || body_q[0])};
    // Frames stay four cycles apart whatever the PHY does, so their words cannot mix.
    hunting_q <= rx_i.valid ? hunting_q && rx_i.data == PreambleByte : body_q[1:0] == '0;
    started_q <= hunting_q && rx_i.valid && rx_i.data == StartByte;
    error_q   <= rx_i.error || error_q && (rx_i.valid || !hunting_q);
    if (rst_i) begin
      body_q <= '0;
      hunting_q <= '0;
      started_q <= '0;
    end
  end

  logic [31:0] crc;
  logic [3:0] residue_matches_q;
  logic bad_fcs_q, flagged_q;

  mrc_fcs u_fcs (.clk_i, .data_i(line_q[0]), .valid_i(body_q[0]), .crc_o(crc));

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < 4; i++) residue_matches_q[i] <= crc[8*i+:8] == Residue[8*i+:8];
    if (body_q[2] && !body_q[1]) begin
      bad_fcs_q <= !(&residue_matches_q);
      flagged_q <= error_q;
    end
  end

  logic [1:0] phase_q;
  logic due, due_q, lost_q;

  assign due = body_q[9] && body_q[5] && phase_q == '0;

  always_ff @(posedge clk_i) begin
    phase_q <= body_q[9] ? phase_q + 1'b1 : '0;
    due_q   <= due;
    push_o  <= due && room_i;
    if (due_q) lost_q <= !push_o || lost_q && body_q[2];
    if (rst_i) begin
      due_q <= '0;
      push_o <= '0;
      lost_q <= '0;
    end
  end

  assign word_o = '{
    word: '{data: {line_q[7], line_q[8], line_q[9], line_q[10]},
            keep: {body_q[3], body_q[4], body_q[5]},
            last: !body_q[2]},
    bad_fcs: bad_fcs_q,
    broken:  flagged_q || lost_q
  };
endmodule
