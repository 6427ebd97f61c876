`include "mrc_assert.svh"

// Joins the write channels of several AXI4 masters: a beat in every cycle, with no pause between
// bursts.
//
// All writes have one ID, so whatever lies between here and the host must keep them in order. Each
// response is the slave's own. The last master, whose bursts are short, goes ahead of the others,
// which take turns. No output towards the slave depends combinationally on an input.
module mrc_write_merge import mrc_card_pkg::*; #(
  parameter int unsigned Masters = 3,
  parameter int unsigned Writes  = 128  // Bursts that may await their responses. A power of two.
) (
  input  logic                 clk_i,
  input  logic                 rst_i,

  input  card_write_request_t  request_i [Masters],
  output card_write_response_t response_o[Masters],

  output card_write_request_t  request_o,
  input  card_write_response_t response_i
);
  // The last master's run ends after 2 ** RunLog bursts if another waits.
  localparam int unsigned Urgent = Masters - 1, RunLog = 3;

  typedef logic [$clog2(Masters)-1:0] master_t;

  logic [Masters-1:0] asking, candidates, grant;
  logic [RunLog:0] run_q;
  master_t chosen, owner_q, answered;
  card_w_t beat;
  logic busy_q, address_room, beat_room, order_room, moves, free, begins, urgent;
  logic [1:0] answer;
  logic answer_valid, answer_room, expected, delivered;

  for (genvar master = 0; master < Masters; master++) begin : gen_master
    // Not before its data is there, or it would hold the channel idle.
    assign asking[master] = request_i[master].aw_valid && request_i[master].w_valid;
    assign response_o[master] = '{
        aw_ready: free && chosen == master_t'(master) && asking[master],
        w_ready: busy_q && beat_room && owner_q == master_t'(master),
        b_valid: answer_valid && answered == master_t'(master),
        b_resp: answer
    };
  end

  // ---- Choose a burst as the one before it ends ----

  master_t in_turn;

  assign candidates = {1'b0, asking[Urgent-1:0]};
  assign urgent = asking[Urgent] && (!run_q[RunLog] || candidates == '0);
  assign chosen = urgent ? master_t'(Urgent) : in_turn;
  assign beat = request_i[owner_q].w;
  assign moves = busy_q && request_i[owner_q].w_valid;
  assign free = (!busy_q || moves && beat_room && beat.last) && address_room && order_room;
  assign begins = free && asking != '0;

  mrc_arbiter #(.Inputs(Masters)) u_arbiter (
    .clk_i, .rst_i, .request_i(candidates), .grant_o(grant), .index_o(in_turn),
    .taken_i(begins && !urgent)
  );

  always_ff @(posedge clk_i) begin
    if (moves && beat_room && beat.last) busy_q <= 1'b0;
    if (begins) begin
      busy_q  <= 1'b1;
      owner_q <= chosen;
      run_q   <= !urgent ? '0 : run_q[RunLog] ? run_q : run_q + 1'b1;
    end
    if (rst_i) begin
      busy_q <= '0;
      owner_q <= '0;
      run_q <= '0;
    end
  end

  // ---- The slave's three channels ----

  card_aw_t new_address, address;
  card_w_t data;
  logic [1:0] unused_addresses, unused_beats, unused_answers;
  logic [$clog2(Writes):0] unused_outstanding;
  logic address_valid, data_valid;

  assign new_address = request_i[chosen].aw;
  assign delivered = answer_valid && request_i[answered].b_ready;

  mrc_fifo #(.data_t(card_aw_t), .Depth(2)) u_addresses (
    .clk_i, .rst_i, .in_i(new_address), .in_valid_i(begins), .in_ready_o(address_room),
    .out_o(address), .out_valid_o(address_valid), .out_ready_i(response_i.aw_ready),
    .count_o(unused_addresses)
  );

  mrc_fifo #(.data_t(card_w_t), .Depth(2)) u_data (
    .clk_i, .rst_i, .in_i(beat), .in_valid_i(moves), .in_ready_o(beat_room),
    .out_o(data), .out_valid_o(data_valid), .out_ready_i(response_i.w_ready), .count_o(unused_beats)
  );

  mrc_fifo #(.data_t(master_t), .Depth(Writes), .BlockRam(1'b0)) u_order (
    .clk_i, .rst_i, .in_i(chosen), .in_valid_i(begins), .in_ready_o(order_room),
    .out_o(answered), .out_valid_o(expected), .out_ready_i(delivered), .count_o(unused_outstanding)
  );

  mrc_fifo #(.data_t(logic [1:0]), .Depth(2)) u_answers (
    .clk_i, .rst_i, .in_i(response_i.b_resp), .in_valid_i(response_i.b_valid),
    .in_ready_o(answer_room),
    .out_o(answer), .out_valid_o(answer_valid), .out_ready_i(delivered), .count_o(unused_answers)
  );

  assign request_o = '{aw_valid: address_valid, w_valid: data_valid, b_ready: answer_room,
                       aw: address, w: data};

  logic unused;
  assign unused = ^{grant, expected};

  `MRC_ASSERT_IF(AnswerIsToAWrite, answer_valid, expected)
endmodule
