`include "mrc_assert.svh"

// Starts a frame: joins a draft with its route and the time, fixes every header field, and reports
// a write. header_o holds from the cycle after start_o until the cycle of the next.
module mrc_tx_header import mrc_wire_pkg::*; import mrc_lane_pkg::*; import mrc_tx_pkg::*; #(
  parameter bit  LateChecksum = 1'b0,  // The IPv4 checksum may take one cycle more than the rest.
  parameter type cookie_t     = logic [29:0]
) (
  input  logic        clk_i,
  input  logic        rst_i,
  input  timestamp_t  time_i,
  input  logic [7:0]  hop_limit_i,  // The network's.

  input  draft_t      draft_i,
  input  logic        draft_valid_i,
  input  route_t      route_i,
  input  logic        route_valid_i,
  output logic        route_ready_o,

  input  logic        framer_free_i,
  output logic        start_o,  // Takes the draft.
  output plan_t       plan_o,   // With start_o.
  output header_t     header_o,
  output logic [15:0] ipv4_checksum_o,

  output tx_report_t  report_o,
  output qp_t         report_qp_o,
  output logic        report_rtx_o,
  output cookie_t     report_cookie_o,
  output logic        report_valid_o,
  input  logic        report_ready_i
);
  logic withheld;
  logic [4:0] ip_words, envelope_words;
  count_t udp_words;

  assign withheld = draft_i.job.payload.outcome != TxSent;
  assign start_o = draft_valid_i && framer_free_i && (route_valid_i || withheld) &&
                   (draft_i.job.control || !report_valid_o);
  assign route_ready_o = start_o && !withheld;

  assign udp_words = draft_i.descriptor.udp_words;
  assign ip_words = 5'(route_i.ipv4 ? Ipv4Words : Ipv6Words);
  assign envelope_words = 5'(!route_i.srv6 ? EthernetWords :
                             route_i.srh ? EthernetWords + Ipv6Words + SrhWords :
                                           EthernetWords + Ipv6Words);
  assign plan_o = '{
    withheld:          withheld,
    envelope_words:    envelope_words,
    header_words:      5'(draft_i.descriptor.body_words) + 5'(ip_words + 5'(UdpBthWords)),
    option_words:      2'(draft_i.descriptor.body_words - 4'(WriteWords)),
    payload_beats:     draft_i.job.payload.beats,
    last_covered_word: udp_words + count_t'(5'(ip_words - 5'd2)),
    frame_words:       udp_words + count_t'(5'(ip_words + envelope_words)),
    ipv4:              route_i.ipv4
  };

  logic [18:0] ipv4_sum_q;

  always_ff @(posedge clk_i) begin
    if (route_ready_o) begin : fix_fields
      logic [8:0][31:0] body;  // The first word is body[8].
      logic [7:0] traffic_class, hop_limit;
      count_t inner_words, outer_words;

      traffic_class = {
        route_i.own_dscp || (route_i.data_dscp && draft_i.ecn_capable) ? route_i.dscp :
            route_i.trimmable ? draft_i.dscp_with_trimming : draft_i.dscp_without_trimming,
        draft_i.ecn_capable, 1'b0
      };
      hop_limit = route_i.hop_limit != '0 ? route_i.hop_limit : hop_limit_i;
      inner_words = udp_words + count_t'(route_i.ipv4 ? Ipv4Words : 0);
      outer_words = udp_words + count_t'(5'(ip_words + 5'(route_i.srh ? SrhWords : 0)));

      body = draft_i.descriptor.body;
      if (draft_i.descriptor.ts) begin
        body[8-1] = tseth_t'{tx_timestamp: time_i, ftype: 4'd1, default: '0};
      end
      if (draft_i.reply) body[8-2] = {route_i.peer_qpn[15:0], route_i.local_qpn};
      if (draft_i.probe || (draft_i.reply && route_i.swap_pdcids)) begin
        body[8-2] = {route_i.local_qpn, route_i.peer_qpn[15:0]};
      end
      body[8-3][31:16] += draft_i.time_in_word3 ? time_i : '0;
      body[8-4][15:0] += draft_i.time_in_word4 ? time_i : '0;
      body[8-7][31:16] += draft_i.time_in_word7 ? time_i : '0;

      header_o <= '{
        srv6:          route_i.srv6,
        srh:           route_i.srh,
        segments_left: route_i.segments_left,
        ipv4:          route_i.ipv4,
        container:     route_i.container,
        segment:       route_i.segment,
        traffic_class: traffic_class,
        hop_limit:     hop_limit,
        flow_label:    route_i.flow_label,
        outer_length:  16'({outer_words, 2'b00}),
        inner_length:  16'({inner_words, 2'b00}),
        peer:          route_i.peer,
        source_port:   route_i.source_port,
        udp_length:    draft_i.descriptor.udp_length,
        bth: '{
          opcode:  draft_i.descriptor.opcode,
          se:      draft_i.descriptor.se,
          pad:     draft_i.descriptor.pad,
          pkey:    route_i.pkey,
          dqp:     draft_i.endpoint ? EndpointQpn : route_i.peer_qpn,
          ar:      draft_i.descriptor.ar,
          rtx:     draft_i.descriptor.rtx,
          ts:      draft_i.descriptor.ts,
          psn:     draft_i.descriptor.psn,
          default: '0
        },
        body:          body
      };

      ipv4_sum_q <= 19'(draft_i.ipv4_sum) + 19'(route_i.peer[31:16]) + 19'(route_i.peer[15:0]) +
                    19'({udp_words, 2'b00}) + 19'({hop_limit, traffic_class}) + 19'(4 * Ipv4Words);
    end
  end

  logic [16:0] folded;
  logic [15:0] checksum;
  assign folded = 17'(ipv4_sum_q[15:0]) + 17'(ipv4_sum_q[18:16]);
  // A second carry leaves less than seven behind, so it cannot ripple far.
  assign checksum = ~{folded[15:3], folded[2:0] + 3'(folded[16])};

  if (LateChecksum) begin : gen_late_checksum
    always_ff @(posedge clk_i) ipv4_checksum_o <= checksum;
  end else begin : gen_prompt_checksum
    assign ipv4_checksum_o = checksum;
  end

  write_notes_t notes;
  assign notes = write_notes_t'(draft_i.descriptor.body);

  always_ff @(posedge clk_i) begin
    if (report_ready_i) report_valid_o <= 1'b0;
    if (start_o && !draft_i.job.control) begin
      report_o <= '{
        outcome:       draft_i.job.payload.outcome,
        msn:           draft_i.descriptor.body[271:256],
        ev:            withheld ? '0 : route_i.ev,
        entropy_check: withheld ? '0 : route_i.entropy_check
      };
      report_qp_o     <= notes.qp;
      report_rtx_o    <= draft_i.descriptor.rtx;
      report_cookie_o <= cookie_t'(notes.cookie);
      report_valid_o  <= 1'b1;
    end
    if (rst_i) report_valid_o <= 1'b0;
  end

  logic unused_bits;
  assign unused_bits = ^{notes.cookie, draft_i.descriptor.add_time};

  `MRC_ASSERT_IF(SrhOnlyUnderSrv6, route_valid_i, route_i.srv6 || !route_i.srh)
  `MRC_ASSERT_HELD(ReportHeld, report_valid_o, report_ready_i, {report_o, report_cookie_o})
endmodule
