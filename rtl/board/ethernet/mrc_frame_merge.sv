// Puts the CPU's frames between the NIC's. The CPU goes first: it is too slow to starve the NIC.
module mrc_frame_merge import mrc_system_pkg::*, mrc_ethernet_pkg::*; (
  input  logic         clk_i,
  input  logic         rst_i,

  input  frame_word_t  nic_i,
  input  logic         nic_valid_i,
  output logic         nic_ready_o,  // This and cpu_ready_o are registers.

  input  frame_word_t  cpu_i,
  input  logic         cpu_valid_i,
  output logic         cpu_ready_o,

  output mac_tx_word_t word_o,
  output logic         push_o,
  input  logic         room_i        // For a push two cycles from now.
);
  frame_word_t word;
  logic nic_open_q, nic_open_d, cpu_turn_q, cpu_turn_d;

  assign word = cpu_turn_q ? cpu_i : nic_i;
  assign nic_open_d = nic_valid_i && nic_ready_o ? !nic_i.last : nic_open_q;
  assign cpu_turn_d = cpu_turn_q ? !(cpu_valid_i && cpu_ready_o && cpu_i.last)
                                 : cpu_valid_i && !nic_open_d;

  always_ff @(posedge clk_i) begin
    nic_open_q  <= nic_open_d;
    cpu_turn_q  <= cpu_turn_d;
    nic_ready_o <= room_i && !cpu_turn_d;
    cpu_ready_o <= room_i && cpu_turn_d;
    push_o      <= nic_valid_i && nic_ready_o || cpu_valid_i && cpu_ready_o;
    word_o      <= '{data: word.data,
                     ends: word.last ? {word.keep, 1'b1} & ~{1'b0, word.keep} : '0};
    if (rst_i) begin
      nic_open_q <= '0;
      cpu_turn_q <= '0;
      nic_ready_o <= '0;
      cpu_ready_o <= '0;
      push_o <= '0;
    end
  end
endmodule
