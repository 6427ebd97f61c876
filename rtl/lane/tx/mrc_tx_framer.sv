`include "mrc_assert.svh"

// Steps through a frame, one beat a cycle while it has credit, and rests one cycle between frames.
// It builds the inner packet (IP header to pad) from byte 0 of a beat, as the iCRC wants it, after
// one empty step for each beat that holds nothing but envelope.
module mrc_tx_framer import mrc_lane_pkg::*; import mrc_tx_pkg::*; #(
  parameter int unsigned Bytes   = 64,
  parameter int unsigned Credits = 16,
  localparam int unsigned Words  = Bytes / 4
) (
  input  logic                   clk_i,
  input  logic                   rst_i,
  input  network_config_t        network_i,

  output logic                   free_o,
  input  logic                   start_i,
  input  plan_t                  plan_i,
  input  header_t                header_i,
  input  logic [15:0]            ipv4_checksum_i,

  input  logic [8*Bytes-1:0]     payload_i,
  input  logic                   payload_valid_i,
  output logic                   payload_ready_o,

  output logic                   step_o,
  output logic                   envelope_only_o,
  output logic                   inner_first_o,
  output logic [8*Bytes-1:0]     inner_o,
  output beat_place_t            place_o,
  input  logic                   credit_i,

  // The same beats as the iCRC sees them.
  output logic [8*Bytes-1:0]     covered_o,
  output logic                   covered_valid_o,
  output logic                   covered_last_o,
  output logic [$clog2(Words):0] covered_words_o,

  output logic                   idle_o
);
  localparam int unsigned Bits = 8 * Bytes;
  localparam int unsigned WordShift = $clog2(Words);
  localparam int unsigned ImageWords = image_words(Words);
  localparam int unsigned Ipv4Skip = Ipv6Words - Ipv4Words;

  typedef logic [Bits-1:0] beat_t;
  typedef logic [$clog2(ImageWords / Words)-1:0] index_t;
  typedef logic [ImageWords/Words-1:0][Words-1:0][31:0] image_t;

  // Both IP versions end at the same word of the image, so an IPv4 packet starts Ipv4Skip words
  // in: whole beats are skipped, and the rest is shifted out.
  localparam int unsigned Ipv4Shift = 32 * (Ipv4Skip % Words);
  localparam int unsigned ShortestHeaders = Ipv4Words + UdpBthWords + WriteWords;

  // The bits that the iCRC takes as ones (section 6.2.2.1), in the order of the bus.
  localparam logic [159:0] UdpBthVariant = {48'd0, 16'hFFFF, 32'd0, 8'hFF, 56'd0};
  localparam logic [319:0] Ipv6Variant = {64'h0FFFFFFF_000000FF, 256'd0};
  localparam logic [319:0] Ipv4Variant = {160'd0, 96'h00FF0000_00000000_FF00FFFF, 64'd0};
  localparam logic [32*(ImageWords-Ipv6Words-UdpBthWords)-1:0] Fixed = '0;
  localparam image_t Ipv6Ones = reverse_bytes({Ipv6Variant, UdpBthVariant, Fixed});
  localparam image_t Ipv4Ones = reverse_bytes({Ipv4Variant, UdpBthVariant, Fixed} << Ipv4Shift);

  function automatic image_t reverse_bytes(logic [32*ImageWords-1:0] image);
    logic [ImageWords-1:0][31:0] words;
    for (int w = 0; w < ImageWords; w++) words[ImageWords-1-w] = swap_bytes(image[32*w+:32]);
    return words;
  endfunction

  // The word that lands at `word` when a beat is rotated up by `distance`.
  function automatic int unsigned origin(int unsigned word, int unsigned distance);
    return (word + ImageWords - distance) % Words;
  endfunction

  // Each counter holds the beats of its part that follow the one in hand.
  logic framing_q, discarding_q, step;
  logic [$clog2(Credits):0] outstanding_q;
  logic [4:0] envelope_left_q, header_left_q;
  count_t payload_left_q, covered_left_q, frame_left_q;
  logic [4:0] header_rest_q, frame_rest_q;  // The words in a part's last beat.
  logic [WordShift:0] covered_rest_q;
  logic in_envelope_q, in_header_q, header_only_q, in_covered_q, first_q, payload_remains_q;
  logic ipv4_q;
  logic [1:0] option_words_q;
  index_t index_q;

  assign free_o = !framing_q && !discarding_q;
  assign idle_o = free_o && outstanding_q == '0;
  assign step = framing_q && !outstanding_q[$clog2(Credits)];
  assign payload_ready_o = payload_remains_q &&
                           (discarding_q || step && !in_envelope_q && !header_only_q);

  always_ff @(posedge clk_i) begin
    step_o          <= step;
    covered_valid_o <= step && !in_envelope_q && in_covered_q;
    if (step != credit_i) outstanding_q <= outstanding_q + (credit_i ? '1 : 1);

    if (step) begin
      envelope_only_o     <= in_envelope_q;
      inner_first_o       <= first_q;
      place_o.last        <= frame_left_q == '0;
      place_o.last_words  <= frame_rest_q;
      place_o.icrc_begins <= frame_left_q == count_t'(1) && frame_rest_q == '0;
      covered_last_o      <= covered_left_q == '0;
      covered_words_o     <= covered_rest_q + 1'b1;

      framing_q    <= frame_left_q != '0;
      frame_left_q <= frame_left_q - 1'b1;
      if (in_envelope_q) begin
        in_envelope_q   <= envelope_left_q != 5'd1;
        envelope_left_q <= envelope_left_q - 1'b1;
      end else begin
        first_q        <= 1'b0;
        index_q        <= index_q + 1'b1;
        in_header_q    <= header_only_q;
        header_only_q  <= header_only_q && header_left_q != 5'd1;
        header_left_q  <= header_left_q - 1'b1;
        in_covered_q   <= in_covered_q && covered_left_q != '0;
        covered_left_q <= covered_left_q - 1'b1;
      end
    end

    if (payload_ready_o) begin
      payload_remains_q <= payload_left_q != count_t'(1);
      payload_left_q    <= payload_left_q - 1'b1;
    end
    if (!payload_remains_q) discarding_q <= 1'b0;

    if (start_i) begin
      framing_q         <= !plan_i.withheld;
      discarding_q      <= plan_i.withheld;
      first_q           <= 1'b1;
      ipv4_q            <= plan_i.ipv4;
      option_words_q    <= plan_i.option_words;
      index_q           <= index_t'(plan_i.ipv4 ? Ipv4Skip / Words : 0);
      in_envelope_q     <= plan_i.envelope_words >> WordShift != '0;
      envelope_left_q   <= plan_i.envelope_words >> WordShift;
      in_header_q       <= 1'b1;
      header_only_q     <= Words < 16 || plan_i.header_words >> WordShift != '0;
      header_left_q     <= plan_i.header_words >> WordShift;
      header_rest_q     <= plan_i.header_words & 5'(Words - 1);
      payload_remains_q <= plan_i.payload_beats != '0;
      payload_left_q    <= plan_i.payload_beats;
      in_covered_q      <= 1'b1;
      covered_left_q    <= plan_i.last_covered_word >> WordShift;
      covered_rest_q    <= (WordShift + 1)'(plan_i.last_covered_word & count_t'(Words - 1));
      frame_left_q      <= plan_i.frame_words >> WordShift;
      frame_rest_q      <= 5'(plan_i.frame_words) & 5'(Words - 1);
    end

    if (rst_i) begin
      framing_q <= '0;
      discarding_q <= '0;
      step_o <= '0;
      covered_valid_o <= '0;
      outstanding_q <= '0;
    end
  end

  // The payload is rotated to follow the headers; the words that wrap round open the next beat.
  beat_t wrapped_q;

  always_ff @(posedge clk_i) begin
    if (step && !in_envelope_q) begin : build
      logic [Words-1:0][31:0] payload, behind_ipv4, rotated, words;
      beat_t opening, late;
      logic [319:0] ip;
      image_t image;

      payload = payload_i;
      for (int unsigned w = 0; w < Words; w++) begin
        behind_ipv4[w] = option_words_q[1] ? payload[origin(w, ShortestHeaders + 2)] :
                         option_words_q[0] ? payload[origin(w, ShortestHeaders + 1)] :
                                             payload[origin(w, ShortestHeaders)];
      end
      for (int unsigned w = 0; w < Words; w++) begin
        rotated[w] = ipv4_q ? behind_ipv4[w] : behind_ipv4[origin(w, Ipv4Skip)];
      end

      opening = wrapped_q;
      if (in_header_q) begin
        ip = {4'd6, header_i.traffic_class, 4'd0, header_i.flow_label, header_i.inner_length,
              ProtocolUdp, header_i.hop_limit, network_i.address, header_i.peer};
        if (ipv4_q) begin
          ip[159:32] = {Ipv4VersionIhl, header_i.traffic_class, header_i.inner_length, 16'd0,
                        Ipv4DoNotFragment, header_i.hop_limit, ProtocolUdp, ipv4_checksum_i,
                        network_i.ipv4_address};
        end
        image = {ip, header_i.source_port, network_i.udp_port, header_i.udp_length, 16'd0,
                 header_i.bth, header_i.body, ($bits(Fixed) - $bits(header_i.body))'(0)};
        if (ipv4_q) image <<= Ipv4Shift;
        words = image[{~index_q}];
        for (int w = 0; w < Words; w++) opening[32*w+:32] = swap_bytes(words[Words-1-w]);
      end

      late = header_only_q ? '0 : '1 << {header_rest_q & 5'(Words - 1), 5'd0};
      opening = opening & ~late | rotated & late;
      inner_o <= opening;
      if (in_header_q) opening |= ipv4_q ? Ipv4Ones[index_q] : Ipv6Ones[index_q];
      covered_o <= opening;
      wrapped_q <= Words == 1 ? '0 : rotated;
    end
  end

  `MRC_ASSERT_IF(StartsWhenFree, start_i, free_o)
  `MRC_ASSERT_IF(PayloadIsWaiting, payload_ready_o, payload_valid_i)
  `MRC_ASSERT_IF(FragmentsAddUp, step_o && place_o.last, !payload_remains_q)

  logic unused_bits;
  assign unused_bits = ^{
      payload_valid_i, header_i.srv6, header_i.srh, header_i.segments_left, header_i.ipv4,
      header_i.container, header_i.segment, header_i.outer_length, network_i.outer_source,
      network_i.outer_prefix, network_i.outer_prefix_mask, network_i.hop_limit,
      network_i.dscp_no_trim, network_i.dscp_trimmable, network_i.dscp_resend,
      network_i.dscp_trimmed, network_i.dscp_trimmed_last_hop, network_i.dscp_control
  };
endmodule
