// Copies the fields of the inner packet into registers as its beats go by, and marks the beats that
// the iCRC covers and those that hold payload. One cycle of latency. The header and the result
// are complete with the last beat; fields that the frame did not reach keep older values.
module mrc_rx_parser import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_rx_pkg::*; #(
  parameter int unsigned Bytes = 64,
  localparam int unsigned Words = Bytes / 4
) (
  input  logic               clk_i,
  input  logic               rst_i,
  input  network_config_t    network_i,

  input  logic [8*Bytes-1:0] data_i,
  input  logic [Words-1:0]   keep_i,
  input  logic               first_i,
  input  logic               last_i,
  input  envelope_t          envelope_i,
  input  logic               valid_i,

  output logic [8*Bytes-1:0] data_o,
  output logic               first_o,
  output logic               last_o,
  output logic               covered_o,  // The beat is not beyond the iCRC.
  output logic               icrc_o,     // It holds the iCRC.
  output logic               payload_o,  // It holds payload, if the packet is a write.
  output envelope_t          envelope_o,
  output header_t            header_o,
  output parse_result_t          parse_result_o,
  output logic               valid_o
);
  localparam int unsigned Bits = 8 * Bytes;

  // Positions in words, from the UDP header.
  localparam int BthWord = 2;
  localparam int BodyWord = BthWord + 3;
  localparam int PayloadWord = BodyWord + 5;  // When there is no TSETH and no ImmDt.
  localparam int BodyWords = $bits(body_t) / 32;
  localparam int TransportWords = BodyWord + BodyWords;

  localparam int Ipv4Words = int'(udp_word(1'b1));
  localparam int Ipv6Words = int'(udp_word(1'b0));
  localparam int HeaderBeats = (Ipv6Words + TransportWords + Words - 1) / Words;
  localparam logic [7:0] ProtocolUdp = 8'd17;

  // One-hot: which beat of the packet this is.
  logic [HeaderBeats-1:0] at, at_q;
  assign at = first_i ? HeaderBeats'(1) : at_q;

  function automatic logic ip_here(int position);
    return at[position/Words] && keep_i[position%Words];
  endfunction

  function automatic logic [31:0] ip(int position);
    return network_order(data_i[32*position%Bits+:32]);
  endfunction

  function automatic logic transport_here(int position);
    return envelope_i.ipv4 ? ip_here(Ipv4Words + position) : ip_here(Ipv6Words + position);
  endfunction

  function automatic logic [31:0] transport(int position);
    return envelope_i.ipv4 ? ip(Ipv4Words + position) : ip(Ipv6Words + position);
  endfunction

  // ---- The IP header ----

  logic [3:0] wrong_address_q;
  logic [18:0] high_sum_q, low_sum_q;
  logic wrong_protocol_q, wrong_version_q, fragment_q, congested_q, whole_words_q;
  word_index_t icrc_word_q;
  logic [3:0][31:0] source_q;
  logic [15:0] flow_label_q;

  always_ff @(posedge clk_i) begin
    if (valid_i && at != '0) begin : read_ip
      logic [15:0] length;
      logic [18:0] high_sum, low_sum;
      logic summed;

      if (first_i) begin
        wrong_address_q <= '0;
        wrong_protocol_q <= '0;
        wrong_version_q <= '0;
        fragment_q <= '0;
      end
      if (envelope_i.ipv4) begin
        if (ip_here(0)) begin
          wrong_version_q <= 8'(ip(0) >> 24) != 8'h45;
          congested_q     <= 2'(ip(0) >> 16) == 2'b11;
          flow_label_q    <= '0;
          source_q[3:1]   <= 96'hFFFF;
        end
        if (ip_here(1)) fragment_q <= 14'(ip(1)) != '0;
        if (ip_here(2)) wrong_protocol_q <= 8'(ip(2) >> 16) != ProtocolUdp;
        if (ip_here(3)) source_q[0] <= ip(3);
        if (ip_here(4)) wrong_address_q[0] <= ip(4) != network_i.ipv4_address;
      end else begin
        if (ip_here(0)) begin
          wrong_version_q <= 4'(ip(0) >> 28) != 4'd6;
          congested_q     <= 2'(ip(0) >> 20) == 2'b11;
          flow_label_q    <= 16'(ip(0));
        end
        if (ip_here(1)) wrong_protocol_q <= 8'(ip(1) >> 8) != ProtocolUdp;
        for (int w = 0; w < 4; w++) begin
          if (ip_here(5 - w)) source_q[w] <= ip(5 - w);
          if (ip_here(9 - w)) wrong_address_q[w] <= ip(9 - w) != network_i.address[32*w+:32];
        end
      end

      // Until a narrow lane has IPv6's length, any value will do that lies beyond the IP header.
      length = envelope_i.ipv4 ? 16'(ip(0)) : 16'(ip(1) >> 16);
      if (ip_here(0) || !envelope_i.ipv4 && ip_here(1)) begin
        whole_words_q <= length[1:0] == '0;
        icrc_word_q   <= word_index_t'(length >> 2) + (envelope_i.ipv4 ? -16'sd1 : 16'sd9);
      end

      high_sum = Words > Ipv4Words || first_i ? '0 : high_sum_q;
      low_sum = Words > Ipv4Words || first_i ? '0 : low_sum_q;
      for (int w = 0; w < Words && w < Ipv4Words; w++) begin
        summed = 1'b0;
        for (int position = w; position < Ipv4Words; position += Words) begin
          summed |= at[position/Words];
        end
        high_sum += summed ? 19'(ip(w) >> 16) : '0;
        low_sum += summed ? 19'(ip(w) & 32'hFFFF) : '0;
      end
      if (at[(Ipv4Words-1)/Words:0] != '0) {high_sum_q, low_sum_q} <= {high_sum, low_sum};
    end
  end

  // ---- UDP, the BTH and the body ----

  logic [TransportWords-1:0] seen_q;
  logic [15:0] source_port_q, udp_length_q;
  logic wrong_port_q, write_q;
  bth_t bth_q;
  logic [BodyWords-1:0][31:0] body_q;

  always_ff @(posedge clk_i) begin
    if (valid_i && at != '0) begin : read_transport
      logic [TransportWords-1:0] here;
      logic [31:0] words[TransportWords];
      logic write, ts;

      for (int w = 0; w < TransportWords; w++) begin
        here[w]  = transport_here(w);
        words[w] = transport(w);
      end
      seen_q <= first_i ? here : seen_q | here;

      if (first_i) wrong_port_q <= 1'b0;
      if (here[0]) begin
        source_port_q <= words[0][31:16];
        wrong_port_q  <= words[0][15:0] != network_i.udp_port;
      end
      if (here[1]) udp_length_q <= words[1][31:16];
      if (here[BthWord]) write_q <= is_write(words[BthWord][31:24]);
      for (int w = 0; w < 3; w++) if (here[BthWord+w]) bth_q[32*(2-w)+:32] <= words[BthWord+w];

      // A write without a TSETH leaves a gap for it. A wide beat brings the BTH and body together.
      write = Words > 1 && here[BthWord] ? is_write(words[BthWord][31:24]) : write_q;
      ts    = Words > 1 && here[BthWord+2] ? words[BthWord+2][28] : bth_q.ts;
      for (int w = 0; w < BodyWords; w++) begin
        if (write && !ts && w inside {[2:6]}) begin
          if (here[BodyWord+w-1]) body_q[BodyWords-1-w] <= words[BodyWord+w-1];
        end else if (here[BodyWord+w]) begin
          body_q[BodyWords-1-w] <= words[BodyWord+w];
        end
      end
    end
  end

  // ---- The beat, and where it lies in the packet ----

  localparam word_index_t WordInBeat = word_index_t'(Words - 1);

  word_index_t position_q;
  logic [Words-1:0] keep_q;
  logic ended_q, had_icrc_q;

  always_ff @(posedge clk_i) begin
    valid_o <= valid_i && !rst_i;
    if (valid_i) begin
      data_o     <= data_i;
      keep_q     <= keep_i;
      first_o    <= first_i;
      last_o     <= last_i;
      envelope_o <= envelope_i;
      at_q       <= at << 1;
      position_q <= first_i ? '0 : position_q + word_index_t'(Words);
      ended_q    <= !first_i && (ended_q || icrc_o);
      had_icrc_q <= !first_i && parse_result_o.has_icrc;
    end
  end

  logic [1:0] optional_words;
  logic reached_payload, icrc_kept;
  assign optional_words  = 2'(bth_q.ts) + 2'(has_immediate(bth_q.opcode));
  assign reached_payload = 1'(seen_q[PayloadWord+:3] >> optional_words);
  assign icrc_kept       = 1'(keep_q >> (icrc_word_q & WordInBeat));

  assign covered_o = !ended_q;
  assign icrc_o    = !ended_q && position_q == (icrc_word_q & ~WordInBeat);
  assign payload_o = reached_payload && !ended_q && position_q != icrc_word_q;

  assign header_o = '{
    source:      source_q,
    flow_label:  flow_label_q,
    source_port: source_port_q,
    udp_length:  udp_length_q,
    bth:         bth_q,
    body:        body_q
  };

  assign parse_result_o = '{
    foreign:        |wrong_address_q || wrong_protocol_q,
    malformed:      wrong_version_q || fragment_q,
    wrong_port:     wrong_port_q,
    congested:      congested_q,
    whole_words:    whole_words_q,
    has_bth:        seen_q[BodyWord-1],
    has_two_words:  seen_q[BodyWord+1],
    has_four_words: seen_q[BodyWord+3],
    has_icrc:       had_icrc_q || icrc_o && icrc_kept,
    icrc_word:      icrc_word_q,
    high_sum:       high_sum_q,
    low_sum:        low_sum_q
  };

  logic unused_network;
  assign unused_network = ^{
      network_i.outer_source, network_i.outer_prefix, network_i.outer_prefix_mask,
      network_i.hop_limit, network_i.dscp_no_trim, network_i.dscp_trimmable, network_i.dscp_resend,
      network_i.dscp_trimmed, network_i.dscp_trimmed_last_hop, network_i.dscp_control
  };
endmodule
