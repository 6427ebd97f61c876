`include "mrc_assert.svh"

// Hands back each verdict's cookie, in order, once memory has answered every burst up to its
// packet's last. It gives one every other cycle, and never keeps a write response waiting for that.
module mrc_rx_commit #(
  parameter type         cookie_t = logic [129:0],
  parameter int unsigned InFlight = 64
) (
  input  logic    clk_i,
  input  logic    rst_i,

  input  cookie_t cookie_i,
  input  logic    cookie_valid_i,

  input  logic    ticket_burst_i,
  input  logic    ticket_last_i,
  input  logic    ticket_valid_i,
  output logic    ticket_ready_o,

  input  logic    berror_i,
  input  logic    bvalid_i,
  output logic    bready_o,

  output cookie_t commit_cookie_o,
  output logic    commit_error_o,
  output logic    commit_valid_o,
  input  logic    commit_ready_i
);
  typedef struct packed {logic burst, last;} ticket_t;

  ticket_t ticket, new_ticket;
  logic ticket_valid, answered, failed, failed_q;
  logic [$clog2(InFlight)+1:0] unused_ticket_count;

  assign new_ticket = '{burst: ticket_burst_i, last: ticket_last_i};

  mrc_fifo #(.data_t(ticket_t), .Depth(2 * InFlight), .BlockRam(1'b0)) u_tickets (
    .clk_i, .rst_i,
    .in_i(new_ticket), .in_valid_i(ticket_valid_i),
    .in_ready_o(ticket_ready_o),
    .out_o(ticket), .out_valid_o(ticket_valid), .out_ready_i(answered),
    .count_o(unused_ticket_count)
  );

  assign bready_o = ticket_valid && ticket.burst;
  assign answered = ticket_valid && (!ticket.burst || bvalid_i);
  assign failed   = failed_q || ticket.burst && berror_i;

  always_ff @(posedge clk_i) begin
    if (answered) failed_q <= failed && !ticket.last;
    if (rst_i) failed_q <= 1'b0;
  end

  // Both queues have an entry for every place, so neither can overflow.
  cookie_t cookie;
  logic error, result_valid, result_room, cookie_valid, cookie_room, commit;
  logic [$clog2(InFlight):0] unused_result_count, unused_cookie_count;

  mrc_fifo #(.data_t(logic), .Depth(InFlight), .BlockRam(1'b0)) u_results (
    .clk_i, .rst_i,
    .in_i(failed), .in_valid_i(answered && ticket.last), .in_ready_o(result_room),
    .out_o(error), .out_valid_o(result_valid), .out_ready_i(commit),
    .count_o(unused_result_count)
  );

  mrc_fifo #(.data_t(cookie_t), .Depth(InFlight), .BlockRam(1'b1)) u_cookies (
    .clk_i, .rst_i,
    .in_i(cookie_i), .in_valid_i(cookie_valid_i), .in_ready_o(cookie_room),
    .out_o(cookie), .out_valid_o(cookie_valid), .out_ready_i(commit),
    .count_o(unused_cookie_count)
  );

  assign commit = result_valid && cookie_valid && !commit_valid_o;

  always_ff @(posedge clk_i) begin
    if (commit) begin
      commit_cookie_o <= cookie;
      commit_error_o  <= error;
    end
    commit_valid_o <= !rst_i && (commit || commit_valid_o && !commit_ready_i);
  end

  logic unused_in_synthesis;
  assign unused_in_synthesis = result_room && cookie_room;

  `MRC_ASSERT_IF(ResultsNeverOverflow, answered && ticket.last, result_room)
  `MRC_ASSERT_IF(CookiesNeverOverflow, cookie_valid_i, cookie_room)
  `MRC_ASSERT_IF(ResponseWasAskedFor, bvalid_i, ticket_valid)
endmodule
