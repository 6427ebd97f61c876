`include "mrc_assert.svh"

// Cuts one packet's share out of each gather entry, and checks the key of what is left.
// One entry a cycle, and one fragment for each, seven cycles later.
module mrc_gather
  import mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned Qps          = 1024,
  parameter int unsigned Keys         = 2048,
  parameter int unsigned DmaAddrWidth = 48
) (
  input  logic               clk_i,
  input  logic               rst_i,
  input  settings_write_t    key_write_i,
  input  init_t              init_i,

  input  logic               valid_i,
  input  logic               first_i,
  input  logic               last_i,
  input  gather_entry_t      entry_i,
  input  job_t               job_i,
  input  logic [15:0]        domain_i,
  // One cycle after the others.
  input  payload_len_t       length_i,     // Of the packet.
  input  logic signed [32:0] remaining_i,  // Of the message, from the packet's first byte.

  output tx_fragment_t       fragment_o,
  output plane_t             fragment_plane_o,
  output logic               fragment_valid_o,

  output logic               idle_o
);
  localparam int unsigned QpWidth = $clog2(Qps);

  // Bytes from the start of the packet's payload. Four entries can add up to 2^34.
  typedef logic signed [34:0] position_t;

  typedef struct packed {
    qp_t         qp;
    plane_t      plane;
    logic        rtx;
    logic        last;
    logic        is_inline;
    tx_outcome_e outcome;
    logic [15:0] domain;
  } piece_t;

  function automatic payload_len_t clamp(position_t position, payload_len_t limit);
    if (position[34]) return '0;
    return position[33:13] != '0 || position[12:0] > limit ? limit : position[12:0];
  endfunction

  logic [6:1] valid_q;
  piece_t s1_q, s2_q, s3_q, s4_q, s5_q, s6_q;
  position_t start, start_q, end_q;
  logic [63:0] address1_q, address2_q, address3_q;
  logic [31:0] key1_q, key2_q, key3_q, skip_q;
  payload_len_t from_q, to_q, length3_q, length4_q, length5_q, length6_q;

  assign start = first_i ? -position_t'({job_i.identity.offset, 8'b0}) : end_q;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[5:1], valid_i};

    if (valid_i) begin
      s1_q <= '{qp: job_i.qp, plane: job_i.plane, rtx: job_i.rtx, last: last_i,
                is_inline: job_i.is_inline, outcome: job_i.outcome, domain: domain_i};
      start_q <= start;
      end_q <= start + position_t'(entry_i.length);
      address1_q <= {entry_i.address_high, entry_i.address_low};
      key1_q <= entry_i.key;
    end

    if (valid_q[1]) begin
      s2_q <= s1_q;
      address2_q <= address1_q;
      key2_q <= key1_q;
      from_q <= clamp(start_q, length_i);
      to_q   <= clamp(end_q, length_i);
      skip_q <= start_q[34] ? -start_q[31:0] : '0;
      // The gather list must end where the message does.
      if (s1_q.outcome == TxSent && s1_q.last &&
          ((!s1_q.is_inline && end_q != position_t'(remaining_i)) || remaining_i[32])) begin
        s2_q.outcome <= TxBadLength;
      end
    end

    if (valid_q[2]) begin
      s3_q <= s2_q;
      key3_q <= key2_q;
      address3_q <= address2_q + 64'(skip_q);
      length3_q  <= to_q - from_q;
    end

    if (valid_q[3]) begin
      s4_q <= s3_q;
      length4_q <= length3_q;
    end
    if (valid_q[4]) begin
      s5_q <= s4_q;
      length5_q <= length4_q;
    end
    if (valid_q[5]) begin
      s6_q <= s5_q;
      length6_q <= length5_q;
    end
    if (rst_i) valid_q <= '0;
  end

  logic granted;
  dma_addr_t dma_addr;

  mrc_key_check #(.Keys(Keys), .DmaAddrWidth(DmaAddrWidth)) u_key (
    .clk_i, .key_write_i,
    .valid_i(valid_q[3]), .key_i(key3_q), .address_i(address3_q), .length_i(length3_q),
    .domain_i(s4_q.domain), .granted_o(granted), .dma_addr_o(dma_addr)
  );

  // A fault takes a while to come round to the segmenter. The requests that follow it will complete
  // as flushed, so none of their packets may leave in the meantime.
  (* ram_style = "distributed" *) logic stopped[Qps];
  logic [QpWidth-1:0] stopped_index;
  tx_outcome_e outcome;

  always_comb begin
    outcome = s6_q.outcome;
    if (outcome == TxSent && !s6_q.is_inline && length6_q != '0 && !granted) outcome = TxBadKey;
    if (!s6_q.rtx && stopped[QpWidth'(s6_q.qp)]) outcome = TxCancelled;
  end

  assign stopped_index = QpWidth'(init_i.send ? init_i.index : s6_q.qp);

  always_ff @(posedge clk_i) begin
    if (init_i.send || (valid_q[6] && !s6_q.rtx && outcome != TxSent)) begin
      stopped[stopped_index] <= !init_i.send;
    end

    fragment_valid_o <= valid_q[6];
    if (valid_q[6]) begin
      fragment_o <= '{addr: dma_addr, length: length6_q, is_inline: s6_q.is_inline,
                      last: s6_q.last, outcome: outcome};
      fragment_plane_o <= s6_q.plane;
    end
    if (rst_i) fragment_valid_o <= 1'b0;
  end

  assign idle_o = valid_q == '0 && !fragment_valid_o;

  logic unused;
  assign unused = ^{
      init_i.hold, init_i.receive, init_i.cq, init_i.step, init_i.send_psn, init_i.send_numbers,
      init_i.receive_psn, init_i.receive_numbers, init_i.receive_window, job_i.psn, job_i.releases,
      job_i.ar, job_i.mtu_log, job_i.entry, job_i.last_gather, job_i.planes, job_i.ev_hint,
      job_i.cookie, s6_q.domain
  };

  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.send, !valid_q[6])
endmodule
