// Lays a frame's headers out as images, first byte uppermost, from which beats are then cut.
package mrc_tx_layout_pkg;
  import mrc_wire_pkg::*;
  import mrc_lane_pkg::*;
  import mrc_tx_pkg::*;

  localparam int unsigned ImageWords = 32;
  typedef logic [32*ImageWords-1:0] image_t;

  localparam logic [7:0] ProtocolIpv4 = 8'd4, ProtocolUdp = 8'd17;
  localparam logic [7:0] ProtocolIpv6 = 8'd41, ProtocolSrh = 8'd43;
  localparam logic [15:0] Ipv4Start = 16'h4500, Ipv4DoNotFragment = 16'h4000;

  // From the inner IP header through the body. Both IP versions end at the same word, so an IPv4
  // frame starts five words in.
  function automatic image_t inner_image(header_t h, network_config_t network,
                                         logic [15:0] ipv4_checksum);
    logic [319:0] ip;
    logic unused_fields;
    unused_fields = ^{h, network};

    ip = {4'd6, h.traffic_class, 4'd0, h.flow_label, h.inner_length, ProtocolUdp, network.hop_limit,
          network.address, h.peer};
    if (h.ipv4) begin
      ip[159:32] = {Ipv4Start[15:8], h.traffic_class, h.inner_length, 16'd0, Ipv4DoNotFragment,
                    network.hop_limit, ProtocolUdp, ipv4_checksum, network.ipv4_address};
    end
    return {ip, h.source_port, network.udp_port, h.udp_length, 16'd0, h.bth, h.body, 256'd0};
  endfunction

  // The bits of that image that the iCRC takes as ones (section 6.2.2.1).
  localparam logic [159:0] UdpBthVariant = {48'd0, 16'hFFFF, 32'd0, 8'hFF, 56'd0};
  localparam image_t Ipv6Variant = {64'h0FFFFFFF_000000FF, 256'd0, UdpBthVariant, 544'd0};
  localparam image_t Ipv4Variant =
      {160'd0, 96'h00FF0000_00000000_FF00FFFF, 64'd0, UdpBthVariant, 544'd0};

  // Ethernet, the outer IPv6 header and a one-segment SRH. A shorter envelope is a prefix of it.
  function automatic image_t envelope_image(header_t h, network_config_t network,
                                            port_config_t port);
    logic [7:0] inner;
    logic unused_fields;
    unused_fields = ^{h, network};

    inner = h.ipv4 ? ProtocolIpv4 : ProtocolIpv6;
    return {port.next_hop, port.mac, h.ipv4 && !h.srv6 ? 16'h0800 : 16'h86DD,
            4'd6, h.traffic_class, 4'd0, h.flow_label,
            h.outer_length, h.srh ? ProtocolSrh : inner, network.hop_limit,
            network.outer_source, h.container,
            inner, 8'd2, 8'd4, 8'(h.segments_left), 32'd0, h.segment, 400'd0};
  endfunction

  function automatic logic [31:0] swap_bytes(logic [31:0] word);
    return {word[7:0], word[15:8], word[23:16], word[31:24]};
  endfunction
endpackage
