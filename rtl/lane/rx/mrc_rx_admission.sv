`include "mrc_assert.svh"

// Shares a lane's places among the QPs, so that none can starve another.
//
// A QP may take a place while it holds fewer than four times those that are free. So one QP alone
// gets four fifths, and however many ask, some are left for one that holds few. QPs whose numbers
// end in the same five bits count as one. The last few places are for probes, whose answers tell a
// sender that the path works.
//
// Only small packets can come faster than the transport takes them. While it is behind, a small
// packet gets a place only if its QP has none, which keeps the wait short for the rest. A resend
// has more leeway, since its whole window is waiting for it.
//
// One request a cycle, answered at once. It grants nothing for 32 cycles after reset.
module mrc_rx_admission #(
  parameter int unsigned Places  = 256,
  parameter int unsigned Backlog = 32  // Held packets that wait for a transport that is behind.
) (
  input  logic        clk_i,
  input  logic        rst_i,

  input  logic [23:0] qpn_i,
  input  logic        probe_i,
  input  logic [15:0] length_i,
  input  logic        resend_i,
  input  logic [15:0] waiting_i,  // For the transport.
  output logic        grant_o,
  input  logic        take_i,

  input  logic        release_i,  // The oldest place, at least two cycles after it was taken.
  output logic        idle_o
);
  localparam int unsigned Groups = 32, ForProbes = 8, SmallLog = 9;

  typedef logic [$clog2(Groups)-1:0] group_t;
  typedef logic [$clog2(Places):0] count_t;

  // What a group holds is the difference of two running counts, so each count has one writer.
  (* ram_style = "distributed" *) count_t taken[Groups];
  (* ram_style = "distributed" *) count_t released[Groups];

  logic [$clog2(Groups):0] cleared_q;
  group_t group, oldest, taker, releaser;
  count_t in_use, holds, free;
  logic clearing, has_room, has_oldest, enough, behind_q, far_behind_q, must_wait;

  assign clearing = !cleared_q[$clog2(Groups)];
  assign group = group_t'(qpn_i);
  assign taker = clearing ? group_t'(cleared_q) : group;
  assign releaser = clearing ? group_t'(cleared_q) : oldest;

  mrc_fifo #(.data_t(group_t), .Depth(Places)) u_holders (
    .clk_i, .rst_i, .in_i(group), .in_valid_i(take_i), .in_ready_o(has_room),
    .out_o(oldest), .out_valid_o(has_oldest), .out_ready_i(release_i), .count_o(in_use)
  );

  assign holds = taken[taker] - released[group];
  assign free = count_t'(Places - ForProbes) - in_use;
  assign enough = probe_i ? has_room : !free[$clog2(Places)] && holds >> 2 < free;
  assign must_wait = (resend_i ? far_behind_q : behind_q) && !probe_i &&
                     length_i >> SmallLog == '0 && holds != '0;
  assign grant_o = !clearing && enough && !must_wait;

  always_ff @(posedge clk_i) begin
    if (take_i || clearing) taken[taker] <= clearing ? '0 : taken[taker] + 1'b1;
    if (release_i || clearing) released[releaser] <= clearing ? '0 : released[releaser] + 1'b1;
    behind_q <= 32'(waiting_i) >= Backlog;
    far_behind_q <= 32'(waiting_i) >= 3 * Backlog / 2;
    if (clearing) cleared_q <= cleared_q + 1'b1;
    if (rst_i) cleared_q <= '0;
  end

  assign idle_o = !clearing && in_use == '0;

  logic unused;
  assign unused = ^{qpn_i, has_oldest};

  `MRC_ASSERT_IF(TakesOnlyWhatIsGranted, take_i, grant_o)
  `MRC_ASSERT_IF(ReleasesOnlyWhatIsTaken, release_i, has_oldest)
endmodule
