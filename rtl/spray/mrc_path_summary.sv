`include "mrc_assert.svh"

// Boils each changed group down to a few bits, for the engines that pick planes and send probes.
// One group a cycle; the entry's summary follows in three.
module mrc_path_summary
  import mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_path_pkg::*;
#(
  parameter int unsigned Qps = 1024
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  logic                joins_i,
  input  logic                clears_i,  // Only with joins_i.
  input  qp_t                 joining_qp_i,  // It stands for a cycle longer.
  input  health_entry_t       joined_entry_i,

  input  logic                valid_i,
  input  health_entry_t       entry_i,
  input  group_t              group_i,
  input  logic [1:0]          group_log_i,
  input  member_t             last_member_i,
  input  ev_record_t [31:0]   evs_i,

  output path_summary_write_t summary_o,
  output logic                idle_o
);
  typedef struct packed {plane_mask_t closed, dead, degraded, throttled;} groups_t;

  logic [3:1] valid_q;
  logic [1:0] group_log1_q, group_log2_q, group_log3_q;
  health_entry_t entry1_q, entry2_q, entry3_q;
  group_t group_q;
  plane_mask_t own_q;
  ev_record_t [31:0] evs_q;
  members_t present_q;
  logic joins_q, few_q, closed_q, dead_q, degraded_q, throttled_q;
  groups_t stored, written, groups_q;
  plane_mask_t closed, dead;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[2] || clears_i, valid_q[1], valid_i};
    joins_q <= joins_i && !rst_i;
    if (valid_i) begin
      entry1_q <= entry_i;
      group_q <= group_i;
      evs_q <= evs_i;
      present_q <= ~(bits_from(last_member_i) << 1);
      group_log1_q <= group_log_i;
      few_q <= last_member_i[4:1] == '0;
    end

    if (valid_q[1]) begin : reduce
      members_t denied, degraded, in_use, throttled;
      for (int i = 0; i < $bits(members_t); i++) begin
        denied[i] = evs_q[i].state == EvStateDenied;
        degraded[i] = evs_q[i].state inside {EvStateSuspect, EvStateAssumedBad};
        // Random loss often makes one or two EVs suspect at once, but seldom more.
        in_use[i] = evs_q[i].state == EvStateGood || (few_q && evs_q[i].state == EvStateSuspect);
        throttled[i] = evs_q[i].throttle != '0;
      end
      entry2_q    <= entry1_q;
      own_q       <= plane_mask_t'(1) << group_q;
      closed_q    <= (present_q & ~denied) == '0;
      dead_q      <= (present_q & in_use) == '0;
      degraded_q  <= degraded != '0;
      throttled_q <= throttled != '0;
      group_log2_q <= group_log1_q;
    end

    if (valid_q[2] || joins_i) begin
      entry3_q     <= joins_i ? joined_entry_i : entry2_q;
      groups_q     <= written;
      group_log3_q <= group_log2_q;
    end
    if (rst_i) valid_q <= '0;
  end

  function automatic plane_mask_t with_bit(plane_mask_t groups, plane_mask_t own, logic value);
    return (groups & ~own) | (own & {$bits(own){value}});
  endfunction

  always_comb begin
    written = '{
        closed: with_bit(stored.closed, own_q, closed_q),
        dead: with_bit(stored.dead, own_q, dead_q),
        degraded: with_bit(stored.degraded, own_q, degraded_q),
        throttled: with_bit(stored.throttled, own_q, throttled_q)
    };
    if (joins_i) written = '0;
  end

  mrc_table #(.data_t(groups_t), .index_t(health_entry_t), .Depth(Qps)) u_groups (
    .clk_i, .write_i(clears_i || valid_q[2]),
    .write_index_i(joins_i ? joined_entry_i : entry2_q),
    .write_data_i(written), .read_i(valid_q[1]), .read_index_i(entry1_q), .data_o(stored)
  );

  // Group n is the first of plane n.
  assign closed = throughout_plane(groups_q.closed, group_log3_q);
  assign dead = throughout_plane(groups_q.dead, group_log3_q);
  assign summary_o = '{
      entry: entry3_q, valid: valid_q[3], joins: joins_q, qp: joining_qp_i,
      summary: '{closed: closed, dead: dead,
                 healthy: throughout_plane(~groups_q.degraded, group_log3_q),
                 usable: ~groups_q.dead | (dead & ~groups_q.closed) | closed,
                 degraded: groups_q.degraded, throttled: groups_q.throttled}
  };
  assign idle_o = valid_q == '0;

  logic unused;
  assign unused = ^evs_q;

  `MRC_ASSERT_IF(InitFindsItEmpty, joins_i, !valid_q[2])
endmodule
