`include "proof.svh"

// Follows one entry between two clocks of any speeds, from the empty state that reset_bridge_proof
// ends in. clk_i has an edge at every instant.
module async_fifo_proof (
  input logic       clk_i, in_clk_i, out_clk_i,
  input logic [1:0] in_i,
  input logic       in_push_i, out_ready_i, follow_i
);
  localparam int unsigned Depth = 8;
  typedef logic [3:0] pointer_t;

  `RESET_FIRST
  `ASSUME(clk_i)

  logic [1:0] out, followed_q;
  logic [2:1] had_room_q;
  logic room, out_valid, push, pop, following_q;
  pointer_t pushed_q, popped_q, place_q, write_gray_q, read_gray_q;

  mrc_async_fifo #(.data_t(logic [1:0]), .Depth(Depth)) dut (
    .*, .in_rst_i(rst_i), .in_room_o(room), .out_rst_i(rst_i), .out_o(out), .out_valid_o(out_valid)
  );

  assign push = in_clk_i && in_push_i;
  assign pop = out_clk_i && out_valid && out_ready_i;

  always_ff @(posedge clk_i) begin
    {pushed_q, popped_q} <= {pushed_q + push, popped_q + pop};
    if (in_clk_i) had_room_q <= {had_room_q[1], room};
    if (pop && popped_q == place_q) following_q <= 1'b0;
    if (push && follow_i && !following_q) begin
      {following_q, followed_q, place_q} <= {1'b1, in_i, pushed_q};
    end
    {write_gray_q, read_gray_q} <= {dut.write_gray_q, dut.read_gray_q};
    if (rst_i) {pushed_q, popped_q, had_room_q, following_q, write_gray_q, read_gray_q} <= '0;
  end

  `ASSUME(!rst_i || (in_clk_i && out_clk_i && {dut.write_gray_q, dut.read_gray_q} == '0 &&
                     {dut.u_write_pointer.first_q, dut.u_read_pointer.first_q} == '0))
  `ASSUME(!in_push_i || room || had_room_q != '0)

  `CLAIM(InventsNothing, out_valid, pushed_q != popped_q)
  `CLAIM(KeepsOrderAndData, following_q && popped_q == place_q && out_valid, out == followed_q)
  // So a sample that is taken as a pointer changes gives its old value or its new one.
  `CLAIM(OneBitCrossesAtATime, 1'b1, $countones(write_gray_q ^ dut.write_gray_q) <= 1 &&
                                     $countones(read_gray_q ^ dut.read_gray_q) <= 1)

  `COVER(Fills, pushed_q - popped_q == pointer_t'(Depth))
  `COVER(FollowedOut, following_q && popped_q == place_q && pop)

  // How far a pointer is beyond the oldest copy of any, which is the writer's of the read pointer.
  function automatic pointer_t beyond(pointer_t pointer);
    return pointer - dut.read_seen_q;
  endfunction

  function automatic pointer_t gray_beyond(pointer_t gray);
    return beyond({gray[3], ^gray[3:2], ^gray[3:1], ^gray});
  endfunction

  pointer_t used;
  assign used = beyond(dut.write_q);

  `LEMMA(Counts, 1'b1, pushed_q == dut.write_q && popped_q + out_valid == dut.read_q &&
                       gray_beyond(dut.read_gray_q) == beyond(dut.read_q))
  `LEMMA(PointersFollowEachOther, 1'b1,
         gray_beyond(dut.read_gray_seen) <= gray_beyond(dut.u_read_pointer.first_q) &&
         gray_beyond(dut.u_read_pointer.first_q) <= beyond(dut.read_q) &&
         beyond(dut.read_q) <= gray_beyond(dut.write_gray_seen) &&
         gray_beyond(dut.write_gray_seen) <= gray_beyond(dut.u_write_pointer.first_q) &&
         gray_beyond(dut.u_write_pointer.first_q) <= gray_beyond(dut.write_gray_q) &&
         gray_beyond(dut.write_gray_q) <= used && used - gray_beyond(dut.write_gray_q) <= 1)
  `LEMMA(RoomIsKept, 1'b1, used <= dut.used_q + 1 &&
         used <= Depth - (room ? 3 : had_room_q[1] ? 2 : had_room_q[2] ? 1 : 0))
  `LEMMA(HoldsTheEntry, following_q && !(popped_q == place_q && out_valid),
         beyond(dut.read_q) <= beyond(place_q) && beyond(place_q) < used &&
         dut.memory[place_q[2:0]] == followed_q)
endmodule
