`include "mrc_assert.svh"

// The two event rings in host memory: one of the CQs that have fired, and one that firmware fills.
// It numbers each event for the completion writer, one in two cycles, and keeps the counts from
// which the interrupts follow.
module mrc_event_rings import mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned DmaAddrWidth = 48
) (
  input  logic              clk_i,
  input  logic              rst_i,
  input  logic              epoch_i,

  input  access_t           access_i,
  input  logic              write_i,
  input  logic              resetting_i,  // The function is: CQs that have fired are forgotten.
  output event_status_t     status_o,

  input  cq_t               fired_i,
  input  logic              fired_valid_i,
  output logic              fired_ready_o,

  output event_write_t      event_o,
  output logic              event_valid_o,
  input  logic              event_ready_i,
  output logic              begun_o,
  input  event_rings_mask_t landed_i,

  output logic              idle_o
);
  localparam int unsigned Completion = 0, Async = 1;
  localparam int unsigned BlockBits = 7;  // The rings start at a multiple of 128 bytes.

  // The top bit counts laps of the ring, so a difference of two has the sign of their order.
  typedef logic [7:0] index_t;
  typedef logic [DmaAddrWidth-1:BlockBits] block_t;

  (* ram_style = "registers" *) index_t posted_q[2], landed_q[2], read_q[2];
  index_t index;
  event_rings_place_t low_q;
  logic [31:0] high_q;
  logic [30:0] word_q, word;
  logic [1:0] posts, rung, unread;
  logic posting_q, discarding_q, may_fire;
  block_t block;

  assign rung[Completion] = write_i && 32'(access_i.address) == EventDoorbellsCompletionAddr;
  assign rung[Async] = write_i && 32'(access_i.address) == EventDoorbellsAsyncEventAddr;

  assign may_fire = low_q.open && !discarding_q &&
                    !1'((posted_q[Completion] - read_q[Completion]) >> 7);
  assign posts[Async] = !event_valid_o && posting_q;
  assign posts[Completion] = !event_valid_o && !posting_q && may_fire && fired_valid_i;
  assign fired_ready_o = posts[Completion] || discarding_q;
  assign begun_o = posts != '0;

  for (genvar ring = Completion; ring <= Async; ring++) begin : gen_ring
    // The driver may read an event before its write has been answered, so this is no inequality.
    assign unread[ring] = 1'((read_q[ring] - landed_q[ring]) >> 7);

    always_ff @(posedge clk_i) begin
      if (posts[ring]) posted_q[ring] <= posted_q[ring] + 1'b1;
      if (landed_i[ring]) landed_q[ring] <= landed_q[ring] + 1'b1;
      if (rung[ring]) read_q[ring] <= index_t'(access_i.data);
      if (!low_q.open) begin
        posted_q[ring] <= '0;
        landed_q[ring] <= '0;
        read_q[ring] <= '0;
      end
    end
  end

  assign index = posting_q ? posted_q[Async] : posted_q[Completion];
  assign word = posting_q ? word_q : 31'(fired_i);
  assign block = block_t'({high_q, low_q.address}) + block_t'({posting_q, index[6:5]});

  always_ff @(posedge clk_i) begin
    if (!event_valid_o) begin
      event_o <= '{address: $bits(event_o.address)'({block, index[4:0]}), word: {!index[7], word},
                   ring: posts, epoch: epoch_i};
    end
    event_valid_o <= begun_o || (event_valid_o && !event_ready_i);
    discarding_q <= resetting_i || (discarding_q && fired_valid_i);

    if (posts[Async]) posting_q <= 1'b0;
    if (write_i) begin
      unique case (32'(access_i.address))
        ControlEventRingsLowAddr:  low_q <= access_i.data;
        ControlEventRingsHighAddr: high_q <= access_i.data;
        ControlPostEventAddr: begin
          word_q <= 31'(access_i.data);
          posting_q <= 1'b1;
        end
        default: ;
      endcase
    end
    if (rst_i) begin
      low_q.open <= '0;
      posting_q <= '0;
      discarding_q <= '0;
      event_valid_o <= '0;
    end
  end

  assign status_o = '{open: low_q.open, posting: posting_q, unread: unread,
                      async_read: read_q[Async]};
  assign idle_o = !posting_q && !(fired_valid_i && (may_fire || discarding_q));

  logic unused;
  assign unused = ^{access_i.write, low_q.reserved1, high_q};

  `MRC_ASSERT_IF(PostsOnlyToOpenRings, posting_q, low_q.open)
endmodule
