`include "mrc_assert.svh"

// Holds SACKs for NSCC, which is slower than they can come. Each QP has one place, so none is
// dropped: a SACK merges with one of its QP that still waits. The newer one's counts hold, but an
// unmarked round trip does not replace a marked one, and a penalty or a restore yields only to
// another.
//
// One SACK a cycle in, and one out, two cycles later at the earliest.
module mrc_sack_merger
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_core_pkg::*, mrc_congestion_pkg::*;
#(
  parameter int unsigned Qps = 1024
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t clear_i,
  input  init_t           init_i,  // It voids what waits from the QP's last connection.

  input  cc_event_t       sack_i,
  input  logic            sack_valid_i,

  output cc_event_t       sack_o,
  output logic            sack_valid_o,
  input  logic            sack_ready_i,

  output logic            idle_o
);
  typedef logic [$clog2(Qps)-1:0] index_t;
  typedef struct packed {index_t index; logic parity;} entry_t;
  typedef struct packed {logic current; cwnd_t in_flight; logic [23:0] rcvd_bytes;} counts_t;
  typedef struct packed {timestamp_t rtt; logic rtt_valid, full_packet, marked;} sample_t;
  typedef struct packed {logic [6:0] penalty; logic restore;} terms_t;

  // A QP waits while its two bits differ, as in mrc_work_queue.
  (* ram_style = "distributed" *) logic pushed[Qps];
  (* ram_style = "distributed" *) logic popped[Qps];
  (* ram_style = "distributed" *) logic holds_mark[Qps];
  (* ram_style = "distributed" *) logic holds_terms[Qps];

  counts_t counts, new_counts;
  sample_t sample, new_sample;
  terms_t terms, new_terms;
  entry_t head, tail;
  index_t index, pop_index;
  qp_t qp_q;
  logic clearing, waits, takes_sample, takes_terms, push, pop, head_valid, has_room, valid_q;
  logic [$clog2(Qps):0] count;

  assign new_counts = '{current: !init_i.send, in_flight: sack_i.in_flight,
                        rcvd_bytes: sack_i.rcvd_bytes};
  assign new_sample = '{rtt: sack_i.rtt, rtt_valid: sack_i.rtt_valid,
                        full_packet: sack_i.full_packet, marked: sack_i.marked};
  assign new_terms = '{penalty: sack_i.penalty, restore: sack_i.restore};

  assign clearing = clear_i.valid && clear_i.clear;
  assign index = clearing ? index_t'(clear_i.index)
               : init_i.send ? index_t'(init_i.index) : index_t'(sack_i.qp);
  assign pop_index = clearing ? index_t'(clear_i.index) : head.index;
  assign waits = pushed[index] != popped[index];
  assign takes_sample = sack_valid_i && (sack_i.marked || !(waits && holds_mark[index]));
  assign takes_terms = sack_valid_i && (new_terms != '0 || !(waits && holds_terms[index]));
  assign push = sack_valid_i && !waits;
  assign tail = '{index: index, parity: !popped[index]};
  // A QP's place is not read while it is written.
  assign pop = head_valid && (!sack_valid_o || sack_ready_i) && !init_i.hold &&
               !(sack_valid_i && index_t'(sack_i.qp) == head.index);

  always_ff @(posedge clk_i) begin
    if (push || clearing) pushed[index] <= !clearing && tail.parity;
    if (pop || clearing) popped[pop_index] <= !clearing && head.parity;
    if (takes_sample || init_i.send) holds_mark[index] <= sack_valid_i && sack_i.marked;
    if (takes_terms || init_i.send) holds_terms[index] <= sack_valid_i && new_terms != '0;

    if (!sack_valid_o || sack_ready_i) valid_q <= pop;
    if (pop) qp_q <= qp_t'(head.index);
    if (rst_i || (init_i.send && init_i.index == qp_q)) valid_q <= 1'b0;
  end

  mrc_fifo #(.data_t(entry_t), .Depth(Qps)) u_waiting (
    .clk_i, .rst_i, .in_i(tail), .in_valid_i(push), .in_ready_o(has_room),
    .out_o(head), .out_valid_o(head_valid), .out_ready_i(pop), .count_o(count)
  );

  mrc_ram #(.data_t(counts_t), .Depth(Qps)) u_counts (
    .clk_i, .write_i(sack_valid_i || init_i.send), .write_addr_i(index), .write_data_i(new_counts),
    .read_i(pop), .read_addr_i(head.index), .read_data_o(counts)
  );

  mrc_ram #(.data_t(sample_t), .Depth(Qps)) u_samples (
    .clk_i, .write_i(takes_sample), .write_addr_i(index), .write_data_i(new_sample),
    .read_i(pop), .read_addr_i(head.index), .read_data_o(sample)
  );

  mrc_ram #(.data_t(terms_t), .Depth(Qps)) u_terms (
    .clk_i, .write_i(takes_terms), .write_addr_i(index), .write_data_i(new_terms),
    .read_i(pop), .read_addr_i(head.index), .read_data_o(terms)
  );

  assign sack_valid_o = valid_q && counts.current;
  assign sack_o = '{
      kind: CcAck, qp: qp_q, in_flight: counts.in_flight, size: '0, rcvd_bytes: counts.rcvd_bytes,
      rtt: sample.rtt, rtt_valid: sample.rtt_valid, full_packet: sample.full_packet,
      marked: sample.marked, penalty: terms.penalty, restore: terms.restore
  };
  assign idle_o = count == '0 && !valid_q;

  logic unused;
  assign unused = ^{
      clear_i.word, clear_i.data, sack_i.kind, sack_i.size, has_room, init_i.receive, init_i.cq,
      init_i.step, init_i.send_psn, init_i.send_numbers, init_i.receive_psn,
      init_i.receive_numbers, init_i.receive_window
  };

  `MRC_ASSERT_IF(HoldsEveryQp, push, has_room)
  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.send, !sack_valid_i && !pop)
endmodule
