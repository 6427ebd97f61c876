// Decides what becomes of a frame, three cycles after the parser's last beat of it.
//
// A frame with several faults is counted under the first of these: its FCS, its addresses, its IP
// header, its UDP port, its lengths, its iCRC, an opcode that is not MRC's, and its MRC headers.
module mrc_rx_checks import mrc_wire_pkg::*, mrc_rx_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,

  input  envelope_t   envelope_i,
  input  parse_result_t   parse_result_i,
  input  logic [15:0] udp_length_i,
  input  bth_t        bth_i,
  input  logic        valid_i,
  input  logic        icrc_good_i,  // Two cycles after valid_i.

  output summary_t    summary_o,
  output logic        valid_o,

  output logic        idle_o
);
  // Sizes in words.
  localparam int UdpAndBth = 5;
  localparam int MethAndReth = 5;
  localparam int Icrc = 1;

  // The least that may stand from the UDP header through the iCRC. Table 6-2.
  function automatic logic [3:0] least_words(logic [7:0] opcode);
    case (opcode)
      OpAck:                      return 4'(UdpAndBth + 1 + Icrc);
      OpEndpointRequest, OpProbe: return 4'(UdpAndBth + 4 + Icrc);
      OpNack:                     return 4'(UdpAndBth + 5 + Icrc);
      OpEndpointResponse, OpSack: return 4'(UdpAndBth + 9 + Icrc);
      default:                    return 4'(UdpAndBth + Icrc);
    endcase
  endfunction

  typedef struct packed {
    logic       bad_fcs;
    logic       foreign;
    logic       bad_ip;
    logic       wrong_port;
    logic       bad_length;
    logic       not_mrc;
    logic       bad_mrc;
    logic       congested;
    logic       trimmed;
    logic       last_hop;
    logic       lost_tseth;
    logic       request;
    logic       write;  // And not trimmed.
    logic [4:0] payload_word;
  } facts_t;

  // ---- Measure ----

  facts_t measured_q;
  word_index_t udp_words_q;  // By the IP length.
  logic [15:0] udp_length_q;
  logic [19:0] sum_q;
  logic [5:0] overhead_q;  // The bytes of a write's UDP length that are not payload.
  logic [3:0] least_words_q;
  logic measured_valid_q, ipv4_q, nack_q;

  always_ff @(posedge clk_i) begin
    measured_valid_q <= valid_i && !rst_i;
    if (valid_i) begin : measure
      word_index_t udp, outermost;
      logic [3:0] write_words;
      logic outer_fits, whole, kept_bth, kept_two, kept_four, probe, peth_or_erth, answerable;

      udp = udp_word(envelope_i.ipv4);
      write_words = 4'(UdpAndBth + MethAndReth) + 4'(bth_i.ts) + 4'(has_immediate(bth_i.opcode));
      outer_fits = envelope_i.whole_words && envelope_i.last_word == parse_result_i.icrc_word;
      whole = parse_result_i.has_icrc && parse_result_i.whole_words &&
              (!envelope_i.encapsulated || outer_fits);

      // A switch that trims may leave the outermost length as it was, or pad the frame beyond it.
      outermost = envelope_i.encapsulated ? envelope_i.last_word : parse_result_i.icrc_word;
      kept_bth  = parse_result_i.has_bth && outermost >= udp + word_index_t'(UdpAndBth - 1);
      kept_two  = parse_result_i.has_two_words && outermost >= udp + word_index_t'(UdpAndBth + 1);
      kept_four = parse_result_i.has_four_words && outermost >= udp + word_index_t'(UdpAndBth + 3);

      // A trimmed request is still answered (sections 7.4.6 and 7.5.3). A PETH's id and an ERTH's
      // mask are in the body's second word, and their timestamps in its fourth.
      probe        = bth_i.opcode == OpProbe;
      peth_or_erth = probe || bth_i.opcode == OpEndpointRequest;
      answerable   = peth_or_erth ? kept_two : is_request(bth_i.opcode);

      measured_q <= '{
        bad_fcs:      envelope_i.bad_fcs,
        foreign:      envelope_i.foreign || parse_result_i.foreign,
        bad_ip:       envelope_i.malformed || parse_result_i.malformed,
        wrong_port:   parse_result_i.wrong_port,
        bad_length:   !kept_bth || !envelope_i.trimmed && !whole,
        not_mrc:      bth_i.opcode[7:5] != 3'b110,
        bad_mrc:      bth_i.tver != '0 || envelope_i.trimmed && !answerable,
        congested:    envelope_i.congested || parse_result_i.congested,
        trimmed:      envelope_i.trimmed,
        last_hop:     envelope_i.last_hop,
        lost_tseth:   envelope_i.trimmed && !(peth_or_erth ? kept_four : kept_two),
        request:      probe || !envelope_i.trimmed && is_request(bth_i.opcode),
        write:        !envelope_i.trimmed && is_write(bth_i.opcode),
        payload_word: 5'(udp) + 5'(write_words)
      };
      udp_words_q   <= parse_result_i.icrc_word - (udp - 16'sd1);
      udp_length_q  <= udp_length_i;
      sum_q         <= 20'(parse_result_i.high_sum) + 20'(parse_result_i.low_sum);
      overhead_q    <= {write_words + 4'(Icrc), bth_i.pad};
      least_words_q <= least_words(bth_i.opcode);
      ipv4_q        <= envelope_i.ipv4;
      nack_q        <= bth_i.opcode == OpNack;
    end
  end

  // ---- Compare ----

  facts_t compared_q;
  logic [16:0] payload_length_q;  // The top bit is the sign.
  logic compared_valid_q;

  always_ff @(posedge clk_i) begin
    compared_valid_q <= measured_valid_q && !rst_i;
    if (measured_valid_q) begin
      compared_q       <= measured_q;
      payload_length_q <= 17'(udp_length_q) - 17'(overhead_q);
      // The checksum is right when the carries, added back in, give all ones.
      if (ipv4_q && sum_q[15:0] != ~16'(sum_q[19:16])) compared_q.bad_ip <= 1'b1;
      if (!measured_q.trimmed) begin
        if (udp_words_q < word_index_t'(UdpAndBth + Icrc)) compared_q.bad_length <= 1'b1;
        // A trim NACK carries the UDP length of the packet that it refuses (section 7.5.5.6).
        if (!nack_q && {udp_words_q, 2'b00} != 18'(udp_length_q)) compared_q.bad_length <= 1'b1;
        if (udp_words_q < word_index_t'({1'b0, least_words_q})) compared_q.bad_mrc <= 1'b1;
      end
    end
  end

  // ---- Judge ----

  function automatic outcome_e outcome();
    if (compared_q.bad_fcs) return RxBadFcs;
    if (compared_q.foreign) return RxNotOurs;
    if (compared_q.bad_ip) return RxMalformed;
    if (compared_q.wrong_port) return RxNotOurs;
    if (compared_q.bad_length) return RxMalformed;
    if (!compared_q.trimmed && !icrc_good_i) return RxBadIcrc;
    if (compared_q.not_mrc) return RxNotOurs;
    return compared_q.bad_mrc ? RxMalformed : RxGood;
  endfunction

  always_ff @(posedge clk_i) begin
    valid_o <= compared_valid_q && !rst_i;
    if (compared_valid_q) begin
      summary_o <= '{
        outcome:        outcome(),
        congested:      compared_q.congested,
        trimmed:        compared_q.trimmed,
        last_hop:       compared_q.last_hop,
        lost_tseth:     compared_q.lost_tseth,
        request:        compared_q.request,
        has_payload:    compared_q.write && payload_length_q inside {[17'd1 : 17'(MaxPayload)]},
        payload_length: !compared_q.write ? '0 : payload_length_q[16] ? '1 : payload_length_q[15:0],
        payload_word:   compared_q.payload_word
      };
    end
  end

  assign idle_o = !(measured_valid_q || compared_valid_q || valid_o);

  logic unused_bth;
  assign unused_bth = ^{
      bth_i.se, bth_i.migreq, bth_i.pkey, bth_i.var_res, bth_i.dqp, bth_i.ar, bth_i.reserved0,
      bth_i.rtx, bth_i.reserved1, bth_i.psn
  };
endmodule
