// Takes the lanes' packets in turn, finds each one's QP, and hands it to the half that it is for.
// Nothing stalls behind it: it keeps the packets that one half gets of one QP three cycles apart,
// except requests if BackToBack. One packet a cycle.
module mrc_ingress
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
  import mrc_path_pkg::*;
#(
  parameter int unsigned Lanes      = 8,
  parameter int unsigned Qps        = 1024,
  parameter bit          BackToBack = 1'b0
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  settings_write_t  qp_write_i,
  input  logic             room_i,
  input  logic             swap_entropy_i,
  input  logic [15:0]      control_pkey_i,

  input  rx_packet_t       packet_i[Lanes],
  input  logic [Lanes-1:0] packet_valid_i,
  output logic [Lanes-1:0] packet_ready_o,

  output rx_packet_t       request_o,
  output qp_t              request_qp_o,
  output plane_t           request_plane_o,
  output logic [31:0]      request_entropy_o,
  output logic             request_known_o,
  output logic             request_may_write_o,
  output logic             request_valid_o,
  output logic             endpoint_valid_o,  // Of request_o and request_plane_o.

  output acknowledgement_t ack_o,
  output logic             ack_valid_o,
  output nack_report_t         nack_o,
  output logic             nack_valid_o,
  output path_feedback_t   feedback_o,
  output logic             feedback_valid_o,

  output ingress_events_t  events_o,
  output logic             idle_o
);
  typedef struct packed {qp_t qp; plane_t plane; logic request;} sorted_t;

  rx_packet_t packet, packet1_q, packet2_q;
  sorted_t s0, s1_q, s2_q;
  logic [(Lanes > 1 ? $clog2(Lanes) : 1)-1:0] lane;
  logic [2:1] valid_q;
  logic look, ready, too_close;

  mrc_merge #(.data_t(rx_packet_t), .Inputs(Lanes)) u_merge (
    .clk_i, .rst_i, .in_i(packet_i), .in_valid_i(packet_valid_i), .in_ready_o(packet_ready_o),
    .out_o(packet), .out_source_o(lane), .out_valid_o(look), .out_ready_i(ready)
  );

  assign s0 = '{qp: qp_t'(packet.bth.dqp[$clog2(Qps)-1:0]), plane: plane_t'(lane),
                request: is_request(packet.bth.opcode)};
  assign too_close = (valid_q[1] && s1_q.qp == s0.qp && s1_q.request == s0.request) ||
                     (valid_q[2] && s2_q.qp == s0.qp && s2_q.request == s0.request);
  assign ready = room_i && (!too_close || (BackToBack && s0.request));

  qp_settings_t settings;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps),
    .Enables(qp_words(QpsLocalQpAddr, 1) | qp_words(QpsTermsAddr, 1)),
    .Words(qp_words(QpsPeerAddressAddr, 4))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(look), .read_index_i(s0.qp), .entry_o(settings)
  );

  typedef struct packed {logic [3:0] address; logic qpn, pkey;} matches_t;

  matches_t matches_q;
  logic to_endpoint_q;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[1], look && ready};
    if (look && ready) begin
      packet1_q <= packet;
      s1_q <= s0;
    end
    if (valid_q[1]) begin
      packet2_q <= packet1_q;
      s2_q <= s1_q;
      for (int i = 0; i < 4; i++) begin
        matches_q.address[i] <= packet1_q.source[96-32*i+:32] == settings.peer_address[i];
      end
      matches_q.qpn <= settings.local_qp.enable && packet1_q.bth.dqp == settings.local_qp.qpn;
      matches_q.pkey <= same_partition(packet1_q.bth.pkey, settings.terms.pkey) ||
                      (!is_write(packet1_q.bth.opcode) &&
                       same_partition(packet1_q.bth.pkey, control_pkey_i));
      to_endpoint_q <= packet1_q.bth.dqp == EndpointQpn;
      request_may_write_o <= !settings.terms.no_remote_write;
    end
    if (rst_i) valid_q <= '0;
  end

  logic known, is_endpoint_operation, is_sack, is_ack, is_nack, positive, understood;
  sack_body_t sack;
  nack_body_t nack;
  ack_body_t aeth;
  completion_status_e status;

  assign known = matches_q == '1;
  assign is_endpoint_operation =
      packet2_q.bth.opcode inside {OpEndpointRequest, OpEndpointResponse};
  assign is_sack = valid_q[2] && known && packet2_q.bth.opcode == OpSack;
  assign is_ack = valid_q[2] && known && packet2_q.bth.opcode == OpAck;
  assign is_nack = valid_q[2] && known && packet2_q.bth.opcode == OpNack;
  assign sack = packet2_q.body;
  assign nack = packet2_q.body;
  assign aeth = packet2_q.body;
  assign positive = aeth.syndrome[7:5] == '0;

  assign request_o = packet2_q;
  assign request_qp_o = s2_q.qp;
  assign request_plane_o = s2_q.plane;
  assign request_known_o = known;
  assign request_entropy_o = swap_entropy_i ? {packet2_q.source_port, packet2_q.flow_label}
                                            : {packet2_q.flow_label, packet2_q.source_port};
  assign request_valid_o = valid_q[2] && s2_q.request;

  assign ack_valid_o = is_sack || (is_ack && positive);
  assign ack_o = '{
      qp: s2_q.qp, sack: packet2_q.bth.opcode == OpSack,
      cack_psn: packet2_q.bth.opcode == OpSack ? sack.cack_psn : packet2_q.bth.psn,
      has_trigger: !sack.pr, trigger_offset: sack.ack_psn_offset,
      bitmap_offset: sack.sack_offset, bitmap: sack.bitmap, rcvd_bytes: sack.rcvd_bytes,
      timestamp: sack.tx_timestamp, marked: sack.m == MarkCongested, mpr: sack.mpr,
      penalty: sack.rcv_cwnd_pen, restore: sack.restore_cwnd
  };

  assign feedback_valid_o = is_sack ||
      (valid_q[2] && known && is_write(packet2_q.bth.opcode) && packet2_q.held);
  assign feedback_o = '{qp: s2_q.qp, plane: s2_q.plane, entropy: sack.entropy, mark: sack.m,
                        probe: sack.pr, write: s2_q.request, rtx: packet2_q.bth.rtx};
  assign endpoint_valid_o = valid_q[2] && is_endpoint_operation && to_endpoint_q;

  always_comb begin
    understood = 1'b1;
    status = CompletionStatusSuccess;
    if (packet2_q.bth.opcode == OpAck) begin
      unique case (aeth.syndrome)
        SyndromeInvalidRequest: status = CompletionStatusRemoteInvalidRequest;
        SyndromeAccessError:    status = CompletionStatusRemoteAccessError;
        SyndromeOperationError: status = CompletionStatusRemoteOperationError;
        default:                understood = 1'b0;
      endcase
    end else if (nack.reason == NackUnexpectedEvent) begin
      status = CompletionStatusRemoteOperationError;
    end else begin
      understood = nack.reason inside {NackTrimmed, NackTrimmedLastHop, NackNoBitmap,
                                       NackNoPacketBuffer, NackNoResource, NackBeyondWindow};
    end
  end

  logic negative;
  assign negative = is_nack || (is_ack && !positive);

  always_ff @(posedge clk_i) begin
    nack_valid_o <= negative && understood;
    if (valid_q[2]) begin
      nack_o <= '{
          qp: s2_q.qp, psn: packet2_q.bth.opcode == OpAck ? packet2_q.bth.psn : nack.nack_psn,
          status: status, nak: packet2_q.bth.opcode == OpAck, finished_msn: msn_t'(aeth.msn),
          trimmed: nack.reason inside {NackTrimmed, NackTrimmedLastHop},
          last_hop: nack.reason == NackTrimmedLastHop,
          overrun: nack.reason inside {NackNoBitmap, NackNoPacketBuffer, NackNoResource},
          rtx: packet2_q.bth.rtx, entropy_check: entropy_check(nack.entropy)
      };
    end
    events_o <= '{sack: is_sack, ack: is_ack, nack: is_nack, reserved_code: negative && !understood,
                  no_qp: valid_q[2] && (is_endpoint_operation ? !to_endpoint_q : !known)};
    if (rst_i) nack_valid_o <= 1'b0;
  end

  assign idle_o = !look && valid_q == '0 && !nack_valid_o;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.usid_groups,
      settings.entropy, settings.paths, settings.peer_qp, settings.feedback, settings.stash,
      settings.receive_owner, settings.receive_window, settings.retry, settings.send_owner,
      settings.send_ring_high, settings.send_ring_low, settings.send_queue, settings.congestion,
      settings.send_limits, settings.send_window, nack.reserved0, nack.vendor_info, nack.spdcid,
      nack.dpdcid, nack.reserved1, nack.cc_type, nack.cc_fl, nack.reserved2, nack.tx_timestamp,
      nack.beyond, sack.reserved0, sack.reserved1, sack.reserved2, sack.spdcid, sack.dpdcid,
      sack.reserved3, sack.cc_type, sack.cc_fl, sack.reserved4, sack.ooo_count, aeth.beyond
  };
endmodule
