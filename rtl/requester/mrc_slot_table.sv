// What the requester keeps for each outstanding PSN: which bytes it carries, and its latest
// attempt. The attempts have three writers. A new PSN always wins; a lane's report waits longest.
// One write and one read a cycle; a read's data follows in Latency.
module mrc_slot_table import mrc_lane_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*; #(
  parameter int unsigned Qps         = 1024,
  parameter int unsigned WindowSlots = 131072,
  parameter int unsigned Latency     = 4
) (
  input  logic        clk_i,

  input  allocation_t allocation_i,

  input  slot_t       retry_slot_i,
  input  attempt_t    retry_i,
  input  logic        retry_valid_i,
  output logic        retry_ready_o,

  input  slot_t       report_slot_i,
  input  attempt_t    report_i,
  input  logic        report_valid_i,
  output logic        report_ready_o,

  input  logic        read_i,
  input  qp_t         read_qp_i,
  input  slot_t       read_slot_i,
  output identity_t   identity_o,
  output attempt_t    attempt_o
);
  slot_t new_slot;
  attempt_t written, attempt;
  logic unsent;

  assign new_slot = span_slot(allocation_i.span, window_index_t'(allocation_i.psn));
  assign retry_ready_o = !allocation_i.valid;
  assign report_ready_o = !allocation_i.valid && !retry_valid_i;

  // Nobody reads the time or the path of an attempt that is still queued.
  always_comb begin
    written = retry_valid_i ? retry_i : report_i;
    if (allocation_i.valid) begin
      written.queued = 1'b1;
      written.lost = '0;
      written.suspect = '0;
      written.probed = '0;
      written.lap = span_lap(allocation_i.span.size_log, allocation_i.psn);
      written.tries = '0;
    end
  end

  mrc_identity_table #(.Qps(Qps), .WindowSlots(WindowSlots), .Latency(Latency)) u_identities (
    .clk_i, .write_i(allocation_i.valid), .write_qp_i(allocation_i.qp), .write_slot_i(new_slot),
    .identity_i(allocation_i.identity), .read_i, .read_qp_i, .read_slot_i, .identity_o
  );

  mrc_slot_column #(.data_t(attempt_t), .WindowSlots(WindowSlots), .Latency(Latency)) u_attempts (
    .clk_i, .write_i(allocation_i.valid || retry_valid_i || report_valid_i),
    .write_index_i(allocation_i.valid ? new_slot : retry_valid_i ? retry_slot_i : report_slot_i),
    .write_data_i(written), .read_i, .read_index_i(read_slot_i), .data_o(attempt)
  );

  // A needless resend can wait in its lane until its slot holds a new PSN, and its report then
  // overwrites that one's attempt. So only the report of a first copy says that the PSN has left.
  mrc_slot_column #(.data_t(logic), .WindowSlots(WindowSlots), .Latency(Latency)) u_unsent (
    .clk_i,
    .write_i(allocation_i.valid ||
             (report_valid_i && report_ready_o && report_i.tries.resends == '0)),
    .write_index_i(allocation_i.valid ? new_slot : report_slot_i),
    .write_data_i(allocation_i.valid),
    .read_i, .read_index_i(read_slot_i), .data_o(unsent)
  );

  always_comb begin
    attempt_o = attempt;
    attempt_o.queued = attempt.queued || unsent;
  end

  logic unused;
  assign unused = ^{
      allocation_i.first_of_qp, allocation_i.full, allocation_i.immediate, allocation_i.signalled
  };
endmodule
