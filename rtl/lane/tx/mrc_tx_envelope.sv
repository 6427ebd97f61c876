// Puts Ethernet, and under SRv6 the outer header and SRH, in front of the inner packet. One beat
// leaves for each of the framer's steps, a cycle later.
module mrc_tx_envelope import mrc_lane_pkg::*; import mrc_tx_pkg::*; #(
  parameter int unsigned Bytes = 64
) (
  input  logic               clk_i,
  input  logic               rst_i,
  input  network_config_t    network_i,
  input  port_config_t       port_i,
  input  header_t            header_i,

  input  logic               step_i,
  input  logic               envelope_only_i,
  input  logic               inner_first_i,  // Also high with envelope_only_i.
  input  logic [8*Bytes-1:0] inner_i,
  input  beat_place_t        place_i,

  output logic [8*Bytes-1:0] beat_o,
  output beat_place_t        place_o,
  output logic               valid_o
);
  localparam int unsigned Bits = 8 * Bytes;
  localparam int unsigned Words = Bytes / 4;
  localparam int unsigned ImageWords = image_words(Words);

  // How far an envelope reaches into its last beat. The outer header and an SRH come to 64 bytes,
  // so on all but the widest lane they reach no further than Ethernet alone.
  localparam int unsigned PlainBits = 8 * (14 % Bytes);
  localparam int unsigned OuterBits = 8 * (54 % Bytes);
  localparam int unsigned SrhBits = 8 * (78 % Bytes);
  localparam int unsigned LongerBits = OuterBits > SrhBits ? OuterBits : SrhBits;

  localparam logic [7:0] SrhLength = 8'd2, SrhRoutingType = 8'd4;  // RFC 8754, with one segment.

  typedef logic [Bits-1:0] beat_t;

  logic [$clog2(ImageWords / Words)-1:0] index_q;
  logic [Bits-1:Bits-LongerBits] previous_q;

  always_ff @(posedge clk_i) begin
    valid_o <= step_i;
    if (step_i) begin : wrap
      logic [ImageWords/Words-1:0][Words-1:0][31:0] beats;
      logic [Words-1:0][31:0] words;
      beat_t opening;
      logic [7:0] protocol;
      logic outer, srh;

      outer   = header_i.srv6 && !header_i.srh;
      srh     = SrhBits != PlainBits && header_i.srh;
      opening = beat_t'(previous_q[Bits-1-:PlainBits]);
      if (srh) opening = beat_t'(previous_q[Bits-1-:SrhBits]);
      if (outer) opening = beat_t'(previous_q[Bits-1-:OuterBits]);
      if (inner_first_i) begin
        // A shorter envelope is a prefix of the longest.
        protocol = header_i.ipv4 ? ProtocolIpv4 : ProtocolIpv6;
        beats = {
          port_i.next_hop, port_i.mac, header_i.ipv4 && !header_i.srv6 ? 16'h0800 : 16'h86DD,

          4'd6, header_i.traffic_class, 4'd0, header_i.flow_label,
          header_i.outer_length, header_i.srh ? ProtocolSrh : protocol, header_i.hop_limit,
          network_i.outer_source, header_i.container,

          protocol, SrhLength, SrhRoutingType, 8'(header_i.segments_left), 32'd0, header_i.segment,
          (32 * ImageWords - 8 * 78)'(0)
        };
        words = beats[{~index_q}];
        for (int w = 0; w < Words; w++) opening[32*w+:32] = swap_bytes(words[Words-1-w]);
      end
      if (!envelope_only_i) begin
        if (outer) opening[Bits-1:OuterBits] = inner_i[Bits-OuterBits-1:0];
        else if (srh) opening[Bits-1:SrhBits] = inner_i[Bits-SrhBits-1:0];
        else opening[Bits-1:PlainBits] = inner_i[Bits-PlainBits-1:0];
      end

      beat_o     <= opening;
      place_o    <= place_i;
      previous_q <= inner_i[Bits-1-:LongerBits];
      index_q    <= envelope_only_i ? index_q + 1'b1 : '0;
    end
    if (rst_i) begin
      valid_o <= '0;
      index_q <= '0;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{
      header_i.inner_length, header_i.peer, header_i.source_port, header_i.udp_length, header_i.bth,
      header_i.body, network_i.address, network_i.ipv4_address, network_i.outer_prefix,
      network_i.outer_prefix_mask, network_i.udp_port, network_i.hop_limit, network_i.dscp_no_trim,
      network_i.dscp_trimmable, network_i.dscp_resend, network_i.dscp_trimmed,
      network_i.dscp_trimmed_last_hop, network_i.dscp_control
  };
endmodule
