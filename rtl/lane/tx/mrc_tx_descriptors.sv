`include "mrc_assert.svh"

// Keeps waiting writes and control frames in one RAM, a ring for each, and turns a job into a draft
// while its route is on the way. Writes cannot be refused, so they go first at the RAM's one port.
module mrc_tx_descriptors import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_tx_pkg::*; #(
  parameter int unsigned RingDepth = 128
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  network_config_t network_i,

  input  tx_packet_t      packet_i,
  input  write_notes_t    notes_i,
  input  logic            packet_valid_i,

  input  tx_control_t     control_i,
  input  logic            control_valid_i,
  output logic            control_room_o,  // For one more in the next cycle.

  input  job_t            job_i,
  input  logic            job_valid_i,
  output logic            job_ready_o,

  output draft_t          draft_o,
  output logic            draft_valid_o,
  input  logic            draft_ready_i
);
  localparam logic [15:0] Ipv4Constants = {Ipv4VersionIhl, ProtocolUdp} + Ipv4DoNotFragment;
  localparam int unsigned NackReasonBit = $bits(body_t) - 24;

  typedef logic [$clog2(RingDepth)-1:0] slot_t;

  tx_packet_t packet_q;
  write_notes_t notes_q;
  tx_control_t control_q;
  logic packet_held_q, control_held_q, control_held_d;
  slot_t packet_tail_q, packet_head_q, control_tail_q, control_head_q;

  assign control_held_d = control_valid_i || control_held_q && packet_held_q;
  assign control_room_o = !(control_held_d && packet_valid_i);

  (* ram_style = "block", no_rw_check *) logic [$bits(descriptor_t)-1:0] memory[2*RingDepth];
  descriptor_t fetched_q;
  job_t job_q;
  logic fetched_valid_q, fetch;

  assign job_ready_o = !fetched_valid_q && !(job_i.control && control_head_q == control_tail_q);
  assign fetch = job_valid_i && job_ready_o;

  // The RAM is written out here so that a simulator builds a descriptor only when it is stored.
  always_ff @(posedge clk_i) begin
    if (fetch) fetched_q <= memory[{job_i.control, job_i.control ? control_head_q : packet_head_q}];
    if (packet_held_q || control_held_q) begin : store
      descriptor_t d;
      logic [3:0] overhead;  // The words that are not whole words of payload.
      d = '0;
      if (packet_held_q) begin
        d.opcode     = packet_q.opcode;
        d.se         = packet_q.se;
        d.pad        = -packet_q.length[1:0];
        d.ar         = packet_q.ar;
        d.rtx        = packet_q.rtx;
        d.ts         = packet_q.ts;
        d.psn        = packet_q.psn;
        d.body_words = 4'(WriteWords) + 4'(packet_q.ts) + 4'(has_immediate(packet_q.opcode));
        d.body       = {packet_q.rqmsn, packet_q.msn, packet_q.va[63:32], packet_q.va,
                        packet_q.rkey, packet_q.dmalen, packet_q.immediate, notes_q};
        if (!packet_q.ts) d.body[255:96] = d.body[223:64];
      end else begin
        d.opcode   = control_q.opcode;
        d.rtx      = control_q.rtx;
        d.psn      = control_q.psn;
        d.add_time = control_q.add_time;
        d.body     = control_q.body;
        case (control_q.opcode)
          OpAck:                      d.body_words = 4'd1;
          OpProbe, OpEndpointRequest: d.body_words = 4'd4;
          OpNack:                     d.body_words = 4'd5;
          default:                    d.body_words = 4'd9;
        endcase
      end

      overhead     = d.body_words + 4'(UdpBthWords + 1) + 4'(d.pad != '0);
      d.udp_words  = (packet_held_q ? packet_q.length[12:2] : '0) + count_t'(overhead);
      d.udp_length = 16'({d.udp_words, 2'b00});
      if (!packet_held_q && control_q.opcode == OpNack &&
          control_q.body[NackReasonBit+:8] inside {NackTrimmed, NackTrimmedLastHop}) begin
        d.udp_length = control_q.trimmed_udp_length;
      end
      memory[{!packet_held_q, packet_held_q ? packet_tail_q : control_tail_q}] <= d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (packet_valid_i) packet_q <= packet_i;
    if (packet_valid_i) notes_q <= notes_i;
    if (control_valid_i) control_q <= control_i;
    packet_held_q  <= packet_valid_i;
    control_held_q <= control_held_d;

    if (packet_held_q) packet_tail_q <= packet_tail_q + 1'b1;
    else if (control_held_q) control_tail_q <= control_tail_q + 1'b1;

    if (fetch) begin
      job_q <= job_i;
      if (job_i.control) control_head_q <= control_head_q + 1'b1;
      else packet_head_q <= packet_head_q + 1'b1;
    end

    if (rst_i) begin
      packet_held_q <= '0;
      control_held_q <= '0;
      packet_tail_q <= '0;
      packet_head_q <= '0;
      control_tail_q <= '0;
      control_head_q <= '0;
    end
  end

  // Classes follow Tables 7-7 and 7-8, in which a reliability probe travels with the data.
  always_ff @(posedge clk_i) begin
    if (draft_ready_i) draft_valid_o <= 1'b0;
    if (fetched_valid_q && !draft_valid_o) begin : decode
      logic [7:0] opcode;
      logic data_class;
      // Block RAM is slow to answer, and four bits tell the control opcodes apart.
      opcode     = {3'b110, job_q.control, fetched_q.opcode[3:0]};
      data_class = !job_q.control || opcode == OpProbe;

      draft_o.job         <= job_q;
      draft_o.descriptor  <= fetched_q;
      draft_o.ecn_capable <= data_class;
      draft_o.dscp_with_trimming <= !data_class ? network_i.dscp_control :
          fetched_q.rtx && !job_q.control ? network_i.dscp_resend : network_i.dscp_trimmable;
      draft_o.dscp_without_trimming <= data_class ? network_i.dscp_no_trim : network_i.dscp_control;

      draft_o.reply         <= opcode inside {OpSack, OpNack};
      draft_o.probe         <= opcode == OpProbe;
      draft_o.endpoint      <= opcode inside {OpEndpointRequest, OpEndpointResponse};
      draft_o.time_in_word3 <= fetched_q.add_time && opcode inside {OpProbe, OpEndpointRequest};
      draft_o.time_in_word4 <= fetched_q.add_time && opcode == OpNack;
      draft_o.time_in_word7 <= fetched_q.add_time && opcode inside {OpSack, OpEndpointResponse};

      draft_o.ipv4_sum <= 18'(network_i.ipv4_address[31:16]) + 18'(network_i.ipv4_address[15:0]) +
                          18'(Ipv4Constants);

      draft_valid_o   <= 1'b1;
      fetched_valid_q <= 1'b0;
    end
    if (fetch) fetched_valid_q <= 1'b1;
    if (rst_i) begin
      fetched_valid_q <= '0;
      draft_valid_o <= '0;
    end
  end

  logic unused_bits;
  assign unused_bits = ^{
      network_i.address, network_i.outer_source, network_i.outer_prefix,
      network_i.outer_prefix_mask, network_i.udp_port, network_i.hop_limit, network_i.dscp_trimmed,
      network_i.dscp_trimmed_last_hop, packet_q.qp, packet_q.ev_hint, control_q.qp, control_q.exact,
      control_q.uplink
  };

  `MRC_ASSERT_IF(FetchesOnlyWhatIsStored, fetch && (packet_held_q || control_held_q),
                 job_i.control ? packet_held_q || control_head_q != control_tail_q
                               : !packet_held_q || packet_head_q != packet_tail_q)
  `MRC_ASSERT_IF(PacketsAreWrites, packet_valid_i, is_write(packet_i.opcode))
  `MRC_ASSERT_IF(PayloadWithinMtu, packet_valid_i, 32'(packet_i.length) <= MaxPayloadBytes)
  `MRC_ASSERT_IF(ControlOpcodeIsKnown, control_valid_i, control_i.opcode inside
      {OpAck, OpSack, OpNack, OpProbe, OpEndpointRequest, OpEndpointResponse})
  `MRC_ASSERT_IF(ControlIsNotOverwritten, control_valid_i, !(control_held_q && packet_held_q))
endmodule
