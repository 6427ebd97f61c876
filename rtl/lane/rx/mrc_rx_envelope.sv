// Reads and strips Ethernet, one VLAN tag of any value, any outer IPv6 header and any SRH, leaving
// the inner IP packet at the start of a beat. Every frame, however short, gives exactly one last
// beat, three cycles after its own. That beat may be empty.
//
// Two bytes are put before the frame, which moves every header onto a 32-bit boundary. From there
// on only whole words count, so the bytes that this pushes out of the last beat are never missed.
module mrc_rx_envelope import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_rx_pkg::*; #(
  parameter bit          Ipv4  = 1'b1,
  parameter bit          Srh   = 1'b1,
  parameter int unsigned Bytes = 64,
  localparam int unsigned Words = Bytes / 4
) (
  input  logic               clk_i,
  input  logic               rst_i,
  input  network_config_t    network_i,
  input  mac_t               mac_i,

  input  logic [8*Bytes-1:0] tdata_i,
  input  logic [Bytes-1:0]   tkeep_i,
  input  logic               tlast_i,
  input  logic               tuser_i,
  input  logic               tvalid_i,

  // A packet may begin again without ending: a narrow lane passes on the first word of an IPv6
  // header before it can know that the header is an outer one.
  output logic [8*Bytes-1:0] data_o,
  output logic [Words-1:0]   keep_o,
  output logic               first_o,
  output logic               last_o,
  output envelope_t          envelope_o,
  output logic               valid_o,

  output logic               idle_o
);
  localparam int unsigned Bits = 8 * Bytes;

  // Positions in the frame, in words. A VLAN tag puts each of them one word later.
  localparam int TypeWord = 3;
  localparam int IpWord = 4;
  localparam int OuterDestinationWord = IpWord + 6;
  localparam int SrhWord = IpWord + 10;
  localparam int SegmentsWord = SrhWord + 2;

  localparam logic [7:0] NextIpv4 = 8'd4, NextIpv6 = 8'd41, NextRouting = 8'd43;
  localparam logic [15:0] TypeIpv4 = 16'h0800, TypeIpv6 = 16'h86DD, TypeVlan = 16'h8100;

  // ---- Take a beat ----

  logic [Bits-1:0] next_data_q;
  logic [Words-1:0] next_keep_q;
  logic [(SrhWord+1)/Words:0] at, next_at_q;  // One-hot: which beat of the frame this is.
  logic [15:0] carry_q;
  logic next_valid_q, next_last_q, next_bad_fcs_q, next_vlan_q;
  logic [15:0] first_type;

  assign at = next_last_q ? $bits(at)'(1) : next_at_q << 1;
  assign first_type = {tdata_i[32*TypeWord%Bits+:8], tdata_i[32*TypeWord%Bits+8+:8]};

  always_ff @(posedge clk_i) begin
    next_valid_q <= tvalid_i;
    if (tvalid_i) begin
      next_data_q    <= {tdata_i[Bits-17:0], carry_q};
      carry_q        <= tdata_i[Bits-1-:16];
      next_at_q      <= at;
      next_last_q    <= tlast_i;
      next_bad_fcs_q <= tuser_i;
      next_keep_q    <= '1;
      if (tlast_i) for (int w = 0; w < Words; w++) next_keep_q[w] <= tkeep_i[4*w+1];
      if (at[TypeWord/Words]) next_vlan_q <= first_type == TypeVlan;
    end
    if (rst_i) begin
      next_valid_q <= 1'b0;
      next_last_q <= 1'b1;
    end
  end

  function automatic logic frame_here(int position);
    return next_at_q[position/Words] && next_keep_q[position%Words];
  endfunction

  function automatic logic [31:0] frame_word(int position);
    return network_order(next_data_q[32*position%Bits+:32]);
  endfunction

  // These two pass over a tag.
  function automatic logic here(int position);
    return next_vlan_q ? frame_here(position + 1) : frame_here(position);
  endfunction

  function automatic logic [31:0] word(int position);
    return Words > 1 && next_vlan_q ? frame_word(position + 1) : frame_word(position);
  endfunction

  // ---- Note what its headers would mean, without yet asking which headers they are ----

  typedef struct packed {
    logic [1:0] wrong_mac;
    logic       wrong_type;
    logic       type_ipv4;
    logic       whole_words;
    logic       next_ipv4;
    logic       next_ipv6;
    logic       next_srh;
    logic [1:0] wrong_prefix;
    logic       srh_next_ipv4;
    logic       srh_foreign;
    logic [7:0] srh_length;
  } notes_t;

  // Counts words from the beat that holds SegmentsWord. On all but the widest lane that word opens
  // its beat, so the end of an SRH is just twice its length field.
  localparam int SegmentsOffset = SegmentsWord % int'(Words);
  typedef logic signed [10:0] position_t;

  notes_t notes_q;
  logic [15:0] ip_start_q;  // The version, DSCP and ECN.
  word_index_t outer_words_q;  // From SegmentsWord to the outer packet's last word.
  position_t position_q;
  logic [Bits-1:0] data_q;
  logic [Words-1:0] keep_q;
  logic valid_q, last_q, bad_fcs_q, vlan_q;

  always_ff @(posedge clk_i) begin
    if (next_valid_q || last_q) valid_q <= next_valid_q;
    if (next_valid_q) begin
      data_q    <= next_data_q;
      keep_q    <= next_keep_q;
      last_q    <= next_last_q;
      bad_fcs_q <= next_bad_fcs_q;
      vlan_q    <= next_vlan_q;
      // It stops beyond the longest SRH.
      if (position_q[10:9] != 2'b01) position_q <= position_q + position_t'(Words);
      if (next_at_q[0]) position_q <= position_t'(SegmentsOffset - SegmentsWord);
    end
    if (rst_i) valid_q <= 1'b0;
  end

  always_ff @(posedge clk_i) begin
    if (next_valid_q && next_at_q != '0) begin : note
      logic [15:0] ether_type;
      logic [7:0] next_header, srh_next_header;
      ether_type      = 16'(word(TypeWord));
      next_header     = 8'(word(IpWord + 1) >> 8);
      srh_next_header = 8'(word(SrhWord) >> 24);

      if (next_at_q[0]) notes_q <= '0;
      if (frame_here(0)) notes_q.wrong_mac[0] <= 16'(frame_word(0)) != mac_i[47:32];
      if (frame_here(1)) notes_q.wrong_mac[1] <= frame_word(1) != mac_i[31:0];
      if (here(TypeWord)) begin
        notes_q.wrong_type <= !(ether_type == TypeIpv6 || (Ipv4 && ether_type == TypeIpv4));
        notes_q.type_ipv4  <= Ipv4 && ether_type == TypeIpv4;
      end
      if (here(IpWord)) ip_start_q <= 16'(word(IpWord) >> 16);
      if (here(IpWord + 1)) begin
        outer_words_q       <= word_index_t'(word(IpWord + 1) >> 18) - 16'sd3;
        notes_q.whole_words <= 2'(word(IpWord + 1) >> 16) == '0;
        notes_q.next_ipv4   <= Ipv4 && next_header == NextIpv4;
        notes_q.next_ipv6   <= next_header == NextIpv6;
        notes_q.next_srh    <= Srh && next_header == NextRouting;
      end
      for (int w = 0; w < 2; w++) begin
        if (here(OuterDestinationWord + w)) begin
          notes_q.wrong_prefix[w] <=
              |((word(OuterDestinationWord + w) ^ network_i.outer_prefix[32*(1-w)+:32]) &
                network_i.outer_prefix_mask[32*(1-w)+:32]);
        end
      end
      if (here(SrhWord)) begin
        notes_q.srh_next_ipv4 <= Ipv4 && srh_next_header == NextIpv4;
        notes_q.srh_length    <= 8'(word(SrhWord) >> 16);
        // Ours has routing type 4 and no segments left.
        notes_q.srh_foreign <= !(srh_next_header == NextIpv6 ||
                                 (Ipv4 && srh_next_header == NextIpv4)) ||
                               16'(word(SrhWord)) != 16'h0400;
      end
    end
  end

  // ---- Join each beat with the one after it, from where the inner header starts ----

  logic inside_q;

  always_ff @(posedge clk_i) begin
    valid_o <= 1'b0;
    if (valid_q && (last_q || next_valid_q)) begin : strip
      logic encapsulated, srh, reached;
      logic [7:0] traffic_class;
      position_t untagged_start, start;
      logic [2*Bits-1:0] data;
      logic [2*Words-1:0] keep;

      srh           = !notes_q.type_ipv4 && notes_q.next_srh;
      encapsulated  = !notes_q.type_ipv4 && (notes_q.next_ipv4 || notes_q.next_ipv6) || srh;
      traffic_class = notes_q.type_ipv4 ? ip_start_q[7:0] : ip_start_q[11:4];
      untagged_start = srh ? {2'b00, notes_q.srh_length, 1'b0}
                           : position_t'((encapsulated ? SrhWord : IpWord) - SegmentsWord);
      // Without a tag the start is even, so adding one needs no carry.
      start   = (untagged_start + position_t'(SegmentsOffset)) | position_t'(vlan_q);
      reached = (position_q | position_t'(Words - 1)) >= start;

      // The longest shift goes first, which leaves the others less to move.
      data = {next_data_q, data_q};
      keep = {last_q ? '0 : next_keep_q, keep_q};
      for (int s = $clog2(Words) - 1; s >= 0; s--) begin
        if (start[s]) begin
          data >>= 32 << s;
          keep >>= 1 << s;
        end
      end

      inside_q <= reached && !last_q;
      valid_o  <= reached || last_q;
      first_o  <= !(reached && inside_q);
      last_o   <= last_q;
      data_o   <= data[Bits-1:0];
      keep_o   <= reached ? keep[Words-1:0] : '0;
      envelope_o <= '{
        bad_fcs:      bad_fcs_q,
        foreign:      |notes_q.wrong_mac || notes_q.wrong_type ||
                      encapsulated && |notes_q.wrong_prefix || srh && notes_q.srh_foreign,
        malformed:    encapsulated && ip_start_q[15:12] != 4'd6,
        trimmed:      traffic_class[7:2] == network_i.dscp_trimmed ||
                      traffic_class[7:2] == network_i.dscp_trimmed_last_hop,
        last_hop:     traffic_class[7:2] == network_i.dscp_trimmed_last_hop,
        congested:    &traffic_class[1:0],
        ipv4:         notes_q.type_ipv4 || (srh ? notes_q.srh_next_ipv4 : notes_q.next_ipv4),
        encapsulated: encapsulated,
        whole_words:  notes_q.whole_words,
        last_word:    outer_words_q - word_index_t'(untagged_start)
      };
    end
    if (rst_i) begin
      valid_o <= '0;
      inside_q <= '0;
    end
  end

  assign idle_o = !(next_valid_q || valid_q || valid_o);

  logic unused_network;
  logic [Bytes-1:0] unused_keep;
  assign unused_network = ^{
      network_i.address, network_i.ipv4_address, network_i.outer_source, network_i.udp_port,
      network_i.hop_limit, network_i.dscp_no_trim, network_i.dscp_trimmable, network_i.dscp_resend,
      network_i.dscp_control
  };
  assign unused_keep    = tkeep_i;
endmodule
