// Which bytes of which message each outstanding PSN carries. It is read Latency cycles after it is
// addressed.
//
// A large pool of slots is most of the NIC's RAM, so it keeps only the low bits of each number. A
// window is at most 4,096 packets, which puts them all within reach of the QP's newest.
module mrc_identity_table
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned Qps         = 1024,
  parameter int unsigned WindowSlots = 131072,
  parameter int unsigned Latency     = 4
) (
  input  logic      clk_i,

  input  logic      write_i,
  input  qp_t       write_qp_i,
  input  slot_t     write_slot_i,
  input  identity_t identity_i,

  input  logic      read_i,
  input  qp_t       read_qp_i,
  input  slot_t     read_slot_i,
  output identity_t identity_o
);
  localparam int unsigned MostWholeSlots = 4096;  // Up to here, abridging saves too little.

  if (WindowSlots <= MostWholeSlots) begin : gen_whole
    mrc_slot_column #(
      .data_t(identity_t), .WindowSlots(WindowSlots), .Latency(Latency), .Forward(1'b0)
    ) u_slots (
      .clk_i, .write_i, .write_index_i(write_slot_i), .write_data_i(identity_i),
      .read_i, .read_index_i(read_slot_i), .data_o(identity_o)
    );

    logic unused;
    assign unused = ^{write_qp_i, read_qp_i};
  end else begin : gen_abridged
    // A packet is far once 16 MiB of its message have gone, which takes a whole window. So all of a
    // window's far packets are of one message.
    typedef struct packed {
      window_index_t msn;
      window_index_t rqmsn;
      logic          is_far;
      logic [15:0]   offset;
      logic [3:0]    size;  // 0 stands for 16.
    } abridged_t;

    typedef struct packed {msn_t msn, rqmsn;} numbers_t;
    typedef struct packed {numbers_t numbers; offset_t far_offset;} bounds_t;

    abridged_t kept, abridged;
    numbers_t newest, numbers;
    offset_t newest_far;
    bounds_t bounds;
    logic is_far;

    assign is_far = identity_i.offset[22:16] != '0;
    assign abridged = '{msn: window_index_t'(identity_i.msn),
                        rqmsn: window_index_t'(identity_i.rqmsn), is_far: is_far,
                        offset: 16'(identity_i.offset), size: 4'(identity_i.size)};
    assign numbers = '{msn: identity_i.msn, rqmsn: identity_i.rqmsn};

    mrc_slot_column #(
      .data_t(abridged_t), .WindowSlots(WindowSlots), .Latency(Latency), .Forward(1'b0)
    ) u_slots (
      .clk_i, .write_i, .write_index_i(write_slot_i),
      .write_data_i(abridged),
      .read_i, .read_index_i(read_slot_i), .data_o(kept)
    );

    mrc_table #(.data_t(numbers_t), .index_t(qp_t), .Depth(Qps)) u_newest (
      .clk_i, .write_i, .write_index_i(write_qp_i), .write_data_i(numbers),
      .read_i, .read_index_i(read_qp_i), .data_o(bounds.numbers)
    );

    mrc_table #(.data_t(offset_t), .index_t(qp_t), .Depth(Qps)) u_newest_far (
      .clk_i, .write_i(write_i && is_far), .write_index_i(write_qp_i),
      .write_data_i(identity_i.offset),
      .read_i, .read_index_i(read_qp_i), .data_o(bounds.far_offset)
    );

    // These come in one cycle, and wait for the slot.
    if (Latency > 1) begin : gen_delay
      bounds_t [Latency-2:0] bounds_q;
      always_ff @(posedge clk_i) bounds_q <= $bits(bounds_q)'({bounds_q, bounds});
      assign {newest, newest_far} = bounds_q[Latency-2];
    end else begin : gen_prompt
      assign {newest, newest_far} = bounds;
    end

    function automatic msn_t at_or_before(msn_t bound, window_index_t low);
      return {low > bound[11:0] ? bound[15:12] - 1'b1 : bound[15:12], low};
    endfunction

    logic [6:0] far_high;
    assign far_high = kept.offset > newest_far[15:0] ? newest_far[22:16] - 1'b1 : newest_far[22:16];

    assign identity_o = '{
        msn: at_or_before(newest.msn, kept.msn), rqmsn: at_or_before(newest.rqmsn, kept.rqmsn),
        offset: {kept.is_far ? far_high : 7'b0, kept.offset}, size: {kept.size == '0, kept.size}
    };

    logic unused;
    assign unused = identity_i.size[4];
  end
endmodule
