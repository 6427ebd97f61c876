// Gives ARP, ICMP and ICMPv6 frames to the CPU, and all others to the NIC: a beat in every cycle.
// It looks past one VLAN tag, which the NIC gets and the CPU does not.
//
// The CPU's frames wait in a queue of their own and leave it a word in a cycle. Those that do not
// fit are dropped, so a flood of them never delays the NIC's.
module mrc_slow_receiver import mrc_system_pkg::*, mrc_card_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,

  input  frame_beat_t beat_i,
  input  logic        valid_i,

  output frame_beat_t nic_o,
  output logic        nic_valid_o,

  output frame_word_t cpu_o,        // Frames are three cycles apart.
  output logic        cpu_good_o,   // With the last word.
  output logic        cpu_valid_o,
  output logic        refused_o     // A frame for the CPU is dropped before its first word.
);
  localparam int unsigned TypeByte = 12, TagBytes = 4, Ipv6NextByte = 20, Ipv4ProtocolByte = 23;
  localparam int unsigned Depth = 32;  // As much as the CPU's ring.

  // ---- Sort ----

  function automatic logic [15:0] type_at(beat_data_t data, int unsigned skipped);
    return {data[8*(TypeByte+skipped)+:8], data[8*(TypeByte+skipped+1)+:8]};
  endfunction

  function automatic logic is_slow(beat_data_t data, int unsigned skipped);
    return type_at(data, skipped) == 16'h0806 ||
           type_at(data, skipped) == 16'h0800 && data[8*(Ipv4ProtocolByte+skipped)+:8] == 8'd1 ||
           type_at(data, skipped) == 16'h86DD && data[8*(Ipv6NextByte+skipped)+:8] == 8'd58;
  endfunction

  logic within_q, for_cpu_q, has_tag_q, valid_q, has_tag;

  assign has_tag = type_at(beat_i.data, 0) == 16'h8100;
  assign nic_valid_o = valid_q && !for_cpu_q;

  always_ff @(posedge clk_i) begin
    valid_q <= valid_i;
    if (valid_i) begin
      nic_o     <= beat_i;
      within_q  <= !beat_i.last;
      has_tag_q <= has_tag && !within_q;
      if (!within_q) begin
        for_cpu_q <= (has_tag ? is_slow(beat_i.data, TagBytes) : is_slow(beat_i.data, 0)) &&
                     32'(beat_i.last_byte) >= ShortestFrameBytes - 1;
      end
    end
    if (rst_i) begin
      valid_q <= '0;
      within_q <= '0;
    end
  end

  // ---- Queue. The beat that fills it ends its frame, as a bad one if more was to come. ----

  typedef struct packed {logic has_tag; frame_beat_t beat;} entry_t;

  entry_t arriving, entry;
  logic [$clog2(Depth):0] count;
  logic offered, room, fills, skipping_q, entry_valid, entry_done;

  assign offered = valid_q && for_cpu_q && !skipping_q;
  assign fills = 32'(count) == Depth - 1 && !nic_o.last;
  assign arriving = '{has_tag: has_tag_q,
                      beat: '{last: nic_o.last || fills, bad: nic_o.bad || fills,
                              last_byte: nic_o.last_byte, data: nic_o.data}};

  mrc_fifo #(.data_t(entry_t), .Depth(Depth)) u_queue (
    .clk_i, .rst_i, .in_i(arriving), .in_valid_i(offered), .in_ready_o(room),
    .out_o(entry), .out_valid_o(entry_valid), .out_ready_i(entry_done), .count_o(count)
  );

  always_ff @(posedge clk_i) begin
    if (offered && (fills || !room)) skipping_q <= 1'b1;
    if (valid_q && nic_o.last || rst_i) skipping_q <= 1'b0;
    refused_o <= offered && !room && !rst_i;
  end

  // ---- Cut into words ----

  logic [$clog2(BeatBytes / 4)-1:0] word_q, last_word;
  logic [1:0] last_byte, pause_q;
  logic steps, ends;

  assign {last_word, last_byte} = entry.beat.last_byte;
  assign steps = entry_valid && pause_q == '0;
  assign entry_done = steps && word_q == last_word;
  assign ends = entry_done && entry.beat.last;

  always_ff @(posedge clk_i) begin
    cpu_valid_o <= steps && !(entry.has_tag && 32'(word_q) == TypeByte / 4);
    pause_q     <= {pause_q[0], ends};
    if (steps) begin
      word_q     <= entry_done ? '0 : word_q + 1'b1;
      cpu_good_o <= !entry.beat.bad;
      cpu_o      <= '{data: entry.beat.data[32*word_q+:32], last: ends,
                      keep: ends ? {&last_byte, last_byte[1], |last_byte} : '1};
    end
    if (rst_i) begin
      cpu_valid_o <= '0;
      pause_q <= '0;
      word_q <= '0;
    end
  end
endmodule
