`include "mrc_assert.svh"

// Gives ARP, ICMP and ICMPv6 frames to the CPU, and all others to the NIC. It holds a frame's first
// six words to read its type, and takes no more after a frame's end until that frame has left.
// It looks past one VLAN tag, which the NIC gets and the CPU does not.
module mrc_frame_sorter import mrc_system_pkg::*, mrc_ethernet_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,

  input  frame_word_t    word_i,
  input  frame_counter_e fault_i,
  input  logic           valid_i,
  output logic           ready_o,  // For a word in the next cycle.

  output frame_word_t    word_o,
  output frame_counter_e fault_o,
  output logic           nic_valid_o,
  output logic           cpu_valid_o
);
  localparam int unsigned TypeWord = 3, ProtocolWord = 5;
  localparam logic [7:0] Icmp = 8'd1, Icmpv6 = 8'd58;

  typedef struct packed {
    frame_word_t word;
    logic        is_tag;
  } held_t;

  logic [ProtocolWord:0] at_q;  // One-hot until the frame is sorted, and then 0.
  logic arp_q, ipv4_q, ipv6_q, vlan_q, for_cpu_q, ended_q;
  logic [15:0] ether_type;
  held_t arriving, held;
  logic is_tag, held_valid, held_room, leaving;
  logic [4:0] unused_count;

  assign ether_type = {word_i.data[7:0], word_i.data[15:8]};
  assign is_tag = at_q[TypeWord] && !vlan_q && ether_type == 16'h8100;
  assign arriving = '{word: word_i, is_tag: is_tag};
  assign leaving = held_valid && at_q == '0;
  assign ready_o = !ended_q && !(valid_i && word_i.last);

  mrc_fifo #(.data_t(held_t), .Depth(16)) u_held (
    .clk_i, .rst_i, .in_i(arriving), .in_valid_i(valid_i), .in_ready_o(held_room),
    .out_o(held), .out_valid_o(held_valid), .out_ready_i(at_q == '0), .count_o(unused_count)
  );

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      at_q    <= word_i.last ? '0 : is_tag ? at_q : at_q << 1;
      vlan_q  <= is_tag;
      ended_q <= word_i.last;
      fault_o <= fault_i;
      if (at_q[0]) for_cpu_q <= 1'b0;
      if (at_q[TypeWord]) begin
        arp_q  <= ether_type == 16'h0806;
        ipv4_q <= ether_type == 16'h0800;
        ipv6_q <= ether_type == 16'h86DD;
      end
      if (at_q[ProtocolWord]) begin
        for_cpu_q <= arp_q || ipv4_q && word_i.data[31:24] == Icmp ||
                     ipv6_q && word_i.data[7:0] == Icmpv6;
      end
    end

    word_o      <= held.word;
    nic_valid_o <= leaving && !for_cpu_q;
    cpu_valid_o <= leaving && for_cpu_q && !held.is_tag;
    if (rst_i || leaving && held.word.last) begin
      at_q <= $bits(at_q)'(1);
      ended_q <= 1'b0;
    end
    if (rst_i) begin
      nic_valid_o <= '0;
      cpu_valid_o <= '0;
    end
  end

  `MRC_ASSERT_IF(HoldsOneFrame, valid_i, held_room && !ended_q)
endmodule
