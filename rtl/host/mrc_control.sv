// Firmware's side of the register map: the network's settings and the settings tables, whose
// enables it also clears after reset.
module mrc_control
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*;
#(
  parameter int unsigned Lanes   = 8,
  parameter int unsigned Qps     = 1024,
  parameter int unsigned Cqs     = 1024,
  parameter int unsigned Keys    = 2048,
  parameter int unsigned PoolEvs = 2048
) (
  input  logic            clk_i,
  input  logic            rst_i,

  input  access_t         access_i,
  input  logic            write_i,

  output logic            ready_o,
  output settings_write_t qp_write_o,
  output settings_write_t send_qp_write_o,  // The same, for the requester.
  output settings_write_t option_write_o,
  output settings_write_t key_write_o,
  output settings_write_t cq_write_o,
  output settings_write_t profile_write_o,
  output settings_write_t pool_write_o,

  output network_config_t network_o,
  output port_config_t    port_o[Lanes],
  output logic [15:0]     usid_bits_o[Lanes],
  output options_t        options_o
);
  // Every RAM that the scan clears is at most this deep; the counters have up to 128 entries.
  localparam int unsigned Largest = Qps > Cqs ? (Qps > Keys ? Qps : Keys)
                                        : (Cqs > Keys ? Cqs : Keys);
  localparam int unsigned ScanLength = Largest > 128 ? Largest : 128;

  localparam int unsigned CcProfiles = 16;

  int unsigned address;
  assign address = {12'b0, access_i.address[19:2], 2'b0};

  function automatic logic in_table(int unsigned at, int unsigned base, int unsigned bytes);
    return (at & ~(bytes - 1)) == base;
  endfunction

  typedef struct packed {entry_index_t index; logic [4:0] word;} place_t;

  function automatic place_t place_in(int unsigned at, int unsigned stride,
                                      int unsigned index_bits);
    return '{index: entry_index_t'((at / stride) & ((1 << index_bits) - 1)),
             word: 5'((at & (stride - 1)) / 4)};
  endfunction

  place_t place;

  always_comb begin
    case (1'b1)
      address < KeysAddr:       place = place_in(address, QpsStride, $bits(qp_t));
      address < CqsAddr:        place = place_in(address, KeysStride, $bits(key_index_t));
      address < CcProfilesAddr: place = place_in(address, CqsStride, $bits(cq_t));
      address >= QpOptionsAddr: place = place_in(address, QpOptionsStride, $bits(qp_t));
      PoolEvs != 0 && address >= PoolAddr: place = place_in(address, PoolStride, $bits(uplink_t));
      default:                  place = place_in(address, CcProfilesStride, $clog2(CcProfiles));
    endcase
  end

  // Large tables are over 100 block RAMs, which are too many for one register to reach.
  localparam int unsigned Copies = Qps < 256 ? 1 : 4;

  typedef struct packed {entry_index_t index; logic [31:0] data;} copy_t;

  copy_t copies[Copies];

  for (genvar i = 0; i < Copies; i++) begin : gen_copy
    (* keep *) copy_t copy_q;

    (* keep *)
    always_ff @(posedge clk_i) begin
      if (write_i) copy_q <= '{index: place.index, data: access_i.data};
      if (!ready_o) copy_q.index <= copies[0].index + 1'b1;
      if (rst_i) copy_q <= '0;
    end
    assign copies[i] = copy_q;
  end

  logic [4:0] word_q;
  logic qp_q, option_q, key_q, cq_q, profile_q, pool_q;

  always_ff @(posedge clk_i) begin
    qp_q  <= write_i && in_table(address, QpsAddr, Qps * QpsStride);
    option_q <= write_i && in_table(address, QpOptionsAddr, Qps * QpOptionsStride);
    key_q <= write_i && in_table(address, KeysAddr, Keys * KeysStride);
    cq_q  <= write_i && in_table(address, CqsAddr, Cqs * CqsStride);
    profile_q <= write_i && in_table(address, CcProfilesAddr, CcProfiles * CcProfilesStride);
    pool_q <= PoolEvs != 0 && write_i && in_table(address, PoolAddr, PoolEvs * PoolStride);
    if (write_i) word_q <= place.word;
    if (!ready_o) ready_o <= 32'(copies[0].index) == ScanLength - 1;
    if (rst_i) begin
      ready_o <= '0;
      qp_q <= '0;
      option_q <= '0;
      key_q <= '0;
      cq_q <= '0;
      profile_q <= '0;
      pool_q <= '0;
    end
  end

  function automatic settings_write_t table_write(logic written, logic cleared, logic [4:0] word,
                                                  copy_t copy);
    return '{valid: written || cleared, clear: cleared, index: copy.index, word: word,
             data: copy.data};
  endfunction

  assign qp_write_o      = table_write(qp_q, !ready_o, word_q, copies[0]);
  assign option_write_o  = table_write(option_q, !ready_o, word_q, copies[0]);
  assign send_qp_write_o = table_write(qp_q, !ready_o, word_q, copies[1%Copies]);
  assign key_write_o     = table_write(key_q, !ready_o, word_q, copies[2%Copies]);
  assign cq_write_o      = table_write(cq_q, !ready_o, word_q, copies[2%Copies]);
  assign profile_write_o = table_write(profile_q, 1'b0, word_q, copies[3%Copies]);
  assign pool_write_o    = table_write(pool_q, 1'b0, word_q, copies[3%Copies]);

  network_options_t options_q;
  data_code_points_t data_dscp_q;
  priority_code_points_t priority_dscp_q;
  transport_options_t transport_q;
  reply_options_t replies_q;
  logic [31:0] ipv4_address_q;
  logic [3:0][31:0] address_q, outer_source_q;
  logic [1:0][31:0] prefix_q, prefix_mask_q;

  always_ff @(posedge clk_i) begin
    if (write_i) begin
      if (address == ControlOptionsAddr) options_q <= access_i.data;
      if (address == ControlDataDscpAddr) data_dscp_q <= access_i.data;
      if (address == ControlPriorityDscpAddr) priority_dscp_q <= access_i.data;
      if (address == ControlTransportAddr) transport_q <= access_i.data;
      if (address == ControlRepliesAddr) replies_q <= access_i.data;
      if (address == ControlIpv4AddressAddr) ipv4_address_q <= access_i.data;
      for (int i = 0; i < 4; i++) begin
        if (address == ControlAddressAddr + 4 * i) address_q[3-i] <= access_i.data;
        if (address == ControlOuterSourceAddr + 4 * i) outer_source_q[3-i] <= access_i.data;
      end
      for (int i = 0; i < 2; i++) begin
        if (address == ControlOuterPrefixAddr + 4 * i) prefix_q[1-i] <= access_i.data;
        if (address == ControlOuterPrefixMaskAddr + 4 * i) prefix_mask_q[1-i] <= access_i.data;
      end
    end
    if (rst_i) begin
      options_q       <= NetworkOptionsReset;
      data_dscp_q     <= DataCodePointsReset;
      priority_dscp_q <= PriorityCodePointsReset;
      transport_q     <= TransportOptionsReset;
      replies_q       <= ReplyOptionsReset;
    end
  end

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_port
    localparam int unsigned Offset = lane * ControlPortStride;
    always_ff @(posedge clk_i) begin
      if (write_i) begin
        unique case (address)
          ControlPortMacHighAddr + Offset:     port_o[lane].mac[47:32] <= 16'(access_i.data);
          ControlPortMacLowAddr + Offset:      port_o[lane].mac[31:0] <= access_i.data;
          ControlPortNextHopHighAddr + Offset: port_o[lane].next_hop[47:32] <= 16'(access_i.data);
          ControlPortNextHopLowAddr + Offset:  port_o[lane].next_hop[31:0] <= access_i.data;
          ControlPortUsidBitsAddr + Offset:    usid_bits_o[lane] <= 16'(access_i.data);
          default: ;
        endcase
      end
    end
  end

  assign network_o = '{
      address: address_q, ipv4_address: ipv4_address_q, outer_source: outer_source_q,
      outer_prefix: prefix_q, outer_prefix_mask: prefix_mask_q,
      udp_port: options_q.udp_port, hop_limit: options_q.hop_limit,
      dscp_no_trim: data_dscp_q.no_trim, dscp_trimmable: data_dscp_q.trimmable,
      dscp_resend: data_dscp_q.resend, dscp_trimmed: priority_dscp_q.trimmed,
      dscp_trimmed_last_hop: priority_dscp_q.trimmed_last_hop, dscp_control: priority_dscp_q.control
  };

  assign options_o = '{
      swap_entropy: options_q.swap_entropy, nack_beyond_window: options_q.nack_beyond_window,
      uplink_shift: options_q.uplink_shift, control_pkey: transport_q.control_pkey,
      send_control_pkey: priority_dscp_q.send_control_pkey, scan_ticks: transport_q.sweep_ticks,
      swap_pdcids: options_q.swap_pdcids, ack_first: replies_q.ack_first,
      mirror_planes: replies_q.mirror_planes
  };

  logic unused;
  assign unused = ^{
      access_i.write, data_dscp_q.reserved22, data_dscp_q.reserved14, data_dscp_q.reserved6,
      priority_dscp_q.reserved25, priority_dscp_q.reserved22, priority_dscp_q.reserved14,
      priority_dscp_q.reserved6, replies_q.reserved9
  };
endmodule
