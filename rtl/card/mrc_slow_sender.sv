// Puts the CPU's frames, padded to Ethernet's least length, between the NIC's: a beat a cycle.
// The CPU goes first, since it is too slow to starve the NIC. Between frames the NIC may withdraw
// its offer, and within one it is never held back.
module mrc_slow_sender import mrc_system_pkg::*, mrc_card_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,

  input  beat_data_t  tdata_i,
  input  beat_keep_t  tkeep_i,
  input  logic        tlast_i,
  input  logic        tvalid_i,
  output logic        tready_o,  // A register.

  input  frame_word_t cpu_i,
  input  logic        cpu_valid_i,
  output logic        cpu_ready_o,

  output frame_beat_t beat_o,
  output logic        push_o,
  input  logic        room_i     // For a few more frames to begin, and the longest to follow them.
);
  localparam int unsigned Words = BeatBytes / 4;

  // ---- Gather the CPU's words into a beat ----

  beat_data_t gathered_q;
  beat_offset_t last_byte_q, last_byte;
  logic [$clog2(Words)-1:0] word_q;
  logic [3:1] keep;
  logic [31:0] word;
  logic full_q, last_q, within_q, cpu_turn_q, cpu_goes;

  assign cpu_ready_o = !full_q && !rst_i;
  assign cpu_goes = cpu_turn_q && full_q;
  assign keep = cpu_i.last ? cpu_i.keep : '1;
  assign word = cpu_i.data & {{8{keep[3]}}, {8{keep[2]}}, {8{keep[1]}}, 8'hFF};
  assign last_byte = {word_q, 2'(keep[1]) + 2'(keep[2]) + 2'(keep[3])};

  always_ff @(posedge clk_i) begin
    if (cpu_valid_i && !full_q) begin
      for (int i = 0; i < Words; i++) if (32'(word_q) == i) gathered_q[32*i+:32] <= word;
      word_q      <= word_q + 1'b1;
      full_q      <= cpu_i.last || word_q == '1;
      last_q      <= cpu_i.last;
      last_byte_q <= !within_q && 32'(last_byte) < ShortestFrameBytes
                     ? beat_offset_t'(ShortestFrameBytes - 1) : last_byte;
    end
    if (cpu_goes || rst_i) begin
      gathered_q <= '0;
      word_q <= '0;
      full_q <= '0;
      within_q <= !last_q && !rst_i;
    end
  end

  // ---- Take turns ----

  logic nic_goes, nic_open_q, nic_open_d, cpu_turn_d;

  assign nic_goes = tvalid_i && tready_o;
  assign nic_open_d = nic_goes ? !tlast_i : nic_open_q;
  assign cpu_turn_d = cpu_turn_q ? !(cpu_goes && last_q) : full_q && room_i && !nic_open_d;

  always_ff @(posedge clk_i) begin
    nic_open_q <= nic_open_d;
    cpu_turn_q <= cpu_turn_d;
    tready_o   <= nic_open_d || room_i && !cpu_turn_d;
    push_o     <= nic_goes || cpu_goes;
    if (nic_goes || cpu_goes) begin
      beat_o <= cpu_turn_q ? '{last: last_q, bad: 1'b0, last_byte: last_byte_q, data: gathered_q}
                           : '{last: tlast_i, bad: 1'b0, data: tdata_i,
                               last_byte: tlast_i ? last_byte_of(tkeep_i) : '1};
    end
    if (rst_i) begin
      nic_open_q <= '0;
      cpu_turn_q <= '0;
      tready_o <= '0;
      push_o <= '0;
    end
  end
endmodule
