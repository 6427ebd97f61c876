// Which bytes of which message each outstanding PSN carries. It is read one cycle after it is
// addressed.
//
// A large pool of slots is most of the NIC's RAM, so it keeps only the low bits of each number. A
// window is at most 4,096 packets, which puts them all within reach of the QP's newest.
module mrc_identity_table import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*; #(
  parameter int unsigned Qps         = 1024,
  parameter int unsigned WindowSlots = 131072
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
  if (WindowSlots <= 4096) begin : gen_whole
    mrc_table #(.data_t(identity_t), .index_t(slot_t), .Depth(WindowSlots), .Forward(1'b0)) u_slots (
      .clk_i, .write_i, .write_index_i(write_slot_i), .write_data_i(identity_i),
      .read_i, .read_index_i(read_slot_i), .data_o(identity_o)
    );

    logic unused;
    assign unused = ^{write_qp_i, read_qp_i};
  end else begin : gen_abridged
    // 45 bits, or five 9-bit columns of block RAM. A packet is far once 16 MiB of its message have
    // gone, which takes a whole window. So all of a window's far packets are of one message.
    typedef struct packed {
      logic [11:0] msn;
      logic [11:0] rqmsn;
      logic        is_far;
      logic [15:0] offset;
      logic [3:0]  size;  // 0 stands for 16.
    } abridged_t;

    abridged_t kept;
    msn_t newest_msn, newest_rqmsn;
    offset_t newest_far;
    logic is_far;

    assign is_far = identity_i.offset[22:16] != '0;

    mrc_table #(.data_t(abridged_t), .index_t(slot_t), .Depth(WindowSlots), .Forward(1'b0)) u_slots (
      .clk_i, .write_i, .write_index_i(write_slot_i),
      .write_data_i({12'(identity_i.msn), 12'(identity_i.rqmsn), is_far, 16'(identity_i.offset),
                     4'(identity_i.size)}),
      .read_i, .read_index_i(read_slot_i), .data_o(kept)
    );

    mrc_table #(.Depth(Qps)) u_newest (
      .clk_i, .write_i, .write_index_i(write_qp_i), .write_data_i({identity_i.msn, identity_i.rqmsn}),
      .read_i, .read_index_i(read_qp_i), .data_o({newest_msn, newest_rqmsn})
    );

    mrc_table #(.data_t(offset_t), .Depth(Qps)) u_newest_far (
      .clk_i, .write_i(write_i && is_far), .write_index_i(write_qp_i), .write_data_i(identity_i.offset),
      .read_i, .read_index_i(read_qp_i), .data_o(newest_far)
    );

    function automatic msn_t at_or_before(msn_t newest, logic [11:0] low);
      return {low > newest[11:0] ? newest[15:12] - 1'b1 : newest[15:12], low};
    endfunction

    logic [6:0] far_high;
    assign far_high = kept.offset > newest_far[15:0] ? newest_far[22:16] - 1'b1 : newest_far[22:16];

    assign identity_o = '{
        msn: at_or_before(newest_msn, kept.msn), rqmsn: at_or_before(newest_rqmsn, kept.rqmsn),
        offset: {kept.is_far ? far_high : 7'b0, kept.offset}, size: {kept.size == '0, kept.size}
    };

    logic unused;
    assign unused = identity_i.size[4];
  end
endmodule
