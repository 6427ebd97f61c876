`include "mrc_assert.svh"

// Finds the EVs that a reflected entropy stands for, when their profile owns all of its bits.
//
// Firmware keeps each such profile's entropies sorted beside its EVs. A search takes some 30
// cycles, and only SACKs with something to say of a path need one. It yields every copy of the EV.
module mrc_ev_finder import mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned Lanes   = 8,
  parameter int unsigned PoolEvs = 2048
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t pool_write_i,

  input  logic            start_i,  // Only while idle.
  input  logic [31:0]     entropy_i,
  input  plane_t          plane_i,  // By which the SACK came.
  input  path_settings_t  paths_i,

  output plane_t          plane_o,
  output logic [7:0]      ev_o,
  output logic            valid_o,
  input  logic            ready_i,

  output logic            idle_o
);
  localparam int unsigned PlaneBits = $clog2(Lanes);
  localparam logic [7:0] FirstStep = 8'd128;  // Half of the most EVs that a profile has.
  localparam logic [4:0] KeyWord = 5'((PoolKeyAddr - PoolAddr) / 4);
  localparam logic [4:0] OwnerWord = 5'((PoolOwnerAddr - PoolAddr) / 4);

  typedef struct packed {
    logic [31:0] key;
    plane_t      plane;
    logic [7:0]  ev;
    logic        shared, valid;
  } entry_t;
  typedef enum logic [2:0] {Idle, Read, Compare, Decide, Offer} state_e;

  state_e state_q;
  entry_t entry, new_entry;
  pool_owner_t owner;
  entry_index_t first_q;
  plane_t plane_q;
  logic [31:0] key_q, entropy_q;
  // A step of 0: the search has reached the first match, if there is one.
  logic [7:0] last_q, step_q;
  logic [8:0] low_q, place_q;
  logic before_q, matches_q;

  assign owner = pool_write_i.data;
  assign new_entry = '{key: key_q, plane: owner.plane, ev: owner.ev, shared: owner.shared,
                       valid: owner.valid};

  mrc_table #(.data_t(entry_t), .index_t(entry_index_t), .Depth(PoolEvs)) u_sorted (
    .clk_i, .write_i(pool_write_i.valid && pool_write_i.word == OwnerWord),
    .write_index_i(pool_write_i.index),
    .write_data_i(new_entry),
    .read_i(state_q == Read), .read_index_i(first_q + entry_index_t'(place_q)), .data_o(entry)
  );

  always_ff @(posedge clk_i) begin
    if (pool_write_i.valid && pool_write_i.word == KeyWord) key_q <= pool_write_i.data;

    unique case (state_q)
      Idle: if (start_i) begin : begin_search
        logic [10:0] last;
        last = ~(~11'(paths_i.last_ev) << PlaneBits);
        entropy_q <= entropy_i;
        plane_q <= plane_i;
        first_q <= paths_i.first_uplink << PlaneBits;
        last_q <= last[10:8] != '0 ? '1 : last[7:0];
        low_q <= '0;
        step_q <= FirstStep;
        place_q <= 9'(FirstStep) - 1'b1;
        state_q <= Read;
      end
      Read: state_q <= Compare;
      Compare: begin : compare
        logic present;
        present = place_q <= 9'(last_q) && entry.valid;
        before_q <= present && {entry.key, entry.shared ? entry.plane : '1} < {entropy_q, plane_q};
        matches_q <= present && entry.key == entropy_q && (!entry.shared || entry.plane == plane_q);
        plane_o <= entry.plane;
        ev_o <= entry.ev;
        state_q <= Decide;
      end
      Decide: begin : decide
        logic [8:0] low;
        low = before_q ? low_q | 9'(step_q) : low_q;
        if (step_q != '0) begin
          low_q <= low;
          step_q <= step_q >> 1;
          state_q <= Read;
          place_q <= low | (9'(step_q) - 9'd1) >> 1;
        end else begin
          state_q <= matches_q ? Offer : Idle;
        end
      end
      default: if (ready_i) begin
        place_q <= place_q + 1'b1;
        state_q <= Read;
      end
    endcase
    if (rst_i) state_q <= Idle;
  end

  assign valid_o = state_q == Offer;
  assign idle_o = state_q == Idle;

  logic unused;
  assign unused = ^{pool_write_i.clear, paths_i.reserved31, paths_i.uplinks, owner.reserved13};

  `MRC_ASSERT_IF(OneSearchAtATime, start_i, idle_o)
endmodule
