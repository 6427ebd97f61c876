// mrc_completions on a 64-byte bus, with its structs taken apart.
`include "mrc_axi.svh"

/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_completions_bench import mrc_regs_pkg::*, mrc_core_pkg::*, mrc_bench_pkg::*; (
  input  logic            clk_i, rst_i,
  output logic            idle_o,

  // What firmware and the driver write of one CQ.
  input  logic            clear_i, configure_i, hold_i, init_i, consumer_i, arm_i,
  input  int unsigned     cq_i, word_i, data_i,

  // A register write, of `data_i`.
  input  logic            write_i, resetting_i, epoch_i,
  input  int unsigned     address_i,

  input  logic            send_valid_i, receive_valid_i,
  input  int unsigned     send_cq_i, send_index_i, receive_cq_i, receive_index_i,
  output logic            send_room_o, receive_room_o,

  output logic            awvalid_o, wvalid_o, bready_o,
  output int unsigned     awaddr_o,
  output logic [511:0]    wdata_o,
  output longint unsigned wstrb_o,
  input  logic            awready_i, wready_i, bvalid_i,

  output logic            posting_o, drained_o, overrun_o,
  output int unsigned     unread_o, event_index_o
);
  `MRC_AXI_TYPES(ring, 32, 64)

  settings_write_t cq_write;
  init_t init;
  cq_doorbell_t doorbell;
  outcome_t send, receive;
  ring_write_request_t request;
  ring_write_response_t response;
  event_status_t status;
  access_t access;
  hardware_event_t raised;
  logic doorbell_room, completed, dropped;

  always_comb begin
    {init, send, receive, response} = '0;
    cq_write = '{valid: clear_i || configure_i, clear: clear_i, index: cq_i, word: word_i,
                 data: data_i};
    doorbell = '{cq: cq_i, index: data_i, solicited_only: 1'b0};
    access = '{write: 1'b1, address: address_i, data: data_i};
    init.hold = hold_i;
    init.cq = init_i;
    init.index = cq_i;

    send.write = 1'b1;
    send.cq = send_cq_i;
    send.index = send_index_i;
    receive.write = 1'b1;
    receive.receive = 1'b1;
    receive.cq = receive_cq_i;
    receive.index = receive_index_i;

    response.aw_ready = awready_i;
    response.w_ready = wready_i;
    response.b_valid = bvalid_i;
  end

  mrc_completions #(
    .Qps(Qps), .Cqs(Qps), .DmaAddrWidth(32),
    .write_request_t(ring_write_request_t), .write_response_t(ring_write_response_t)
  ) u_completions (
    .clk_i, .rst_i, .cq_write_i(cq_write), .init_i(init), .epoch_i,
    .doorbell_i(doorbell), .consumer_valid_i(consumer_i), .arm_valid_i(arm_i),
    .doorbell_room_o(doorbell_room),
    .send_i(send), .send_valid_i, .send_room_o, .receive_i(receive), .receive_valid_i,
    .receive_room_o, .ring_request_o(request), .ring_response_i(response),
    .access_i(access), .write_i, .resetting_i, .event_status_o(status),
    .event_o(raised), .event_taken_i(1'b1),
    .completed_o(completed), .dropped_o(dropped), .drained_o, .idle_o
  );

  always_comb begin
    awvalid_o = request.aw_valid;
    awaddr_o = request.aw.addr;
    wvalid_o = request.w_valid;
    wdata_o = request.w.data;
    wstrb_o = request.w.strb;
    bready_o = request.b_ready;
    posting_o = status.posting;
    unread_o = status.unread;
    overrun_o = raised.valid && raised.kind == HardwareEventKindCqOverrun;
    event_index_o = raised.index;
  end
endmodule
