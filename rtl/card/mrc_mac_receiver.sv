// Takes a MAC's frames, on its clock, into a crossing: a beat in every cycle, never refused.
// A frame that finds no room, or whose link falls before its end, leaves nothing and is counted.
module mrc_mac_receiver import mrc_card_pkg::*; (
  input  logic            clk_i,
  input  logic            rst_i,
  input  logic            mac_rst_i,
  input  logic            link_up_i,  // On any clock.

  input  beat_data_t      tdata_i,
  input  beat_keep_t      tkeep_i,
  input  logic            tlast_i,
  input  logic            tuser_i,
  input  logic            tvalid_i,

  output frame_beat_t     beat_o,
  output logic            push_o,
  output logic            discard_o,
  input  logic            room_i,     // For five more beats.

  output receive_counts_t counts_o
);
  localparam int unsigned SilenceLog = 6;  // Far longer than any gap within a frame.

  logic [SilenceLog:0] silence_q;
  beat_data_t data_q;
  beat_keep_t keep_q;
  logic link_up, up_q, valid_q, last_q, bad_q;
  logic within_q;  // The MAC is within a frame, which may have begun before the card's reset ended.
  logic keeping_q, overflowed_q, cut_q;
  logic wanted, keeps, overflows, cuts;

  mrc_synchroniser u_link (.clk_i, .async_i(link_up_i), .sync_o(link_up));

  assign wanted = valid_q && up_q && (keeping_q || !within_q);
  assign keeps = wanted && room_i;
  assign overflows = wanted && !room_i;
  assign cuts = keeping_q && !up_q;

  always_ff @(posedge clk_i) begin
    up_q    <= link_up && !mac_rst_i;
    valid_q <= tvalid_i && !mac_rst_i;
    if (tvalid_i) begin
      data_q <= tdata_i;
      keep_q <= tkeep_i;
      last_q <= tlast_i;
      bad_q  <= tuser_i;
    end

    // A MAC that loses its link may end its frame or fall silent. No tail may pass for a frame.
    silence_q <= valid_q || keeping_q ? '0 : silence_q + 1'b1;
    within_q  <= !mac_rst_i && (valid_q ? !last_q : within_q && !silence_q[SilenceLog]);
    keeping_q <= valid_q ? keeps && !last_q : keeping_q && up_q;
    if (valid_q) begin
      beat_o <= '{last: last_q, bad: last_q && bad_q, data: data_q,
                  last_byte: last_q ? last_byte_of(keep_q) : '1};
    end
    push_o       <= keeps;
    discard_o    <= overflows || cuts;
    overflowed_q <= overflows;
    cut_q        <= cuts;

    if (overflowed_q) counts_o.overflowed <= counts_o.overflowed + 1'b1;
    if (cut_q) counts_o.cut <= counts_o.cut + 1'b1;
    if (rst_i) begin
      keeping_q <= '0;
      push_o <= '0;
      discard_o <= '0;
      overflowed_q <= '0;
      cut_q <= '0;
      counts_o <= '0;
    end
  end
endmodule
