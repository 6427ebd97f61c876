// A PC's way into a board: registers, the DMA memory and a reset, over a UART.
module mrc_uart_bridge import mrc_system_pkg::*, mrc_board_pkg::*; #(
  parameter int unsigned ClockKhz    = 75000,
  parameter int unsigned Baud        = 1000000,
  parameter int unsigned MemoryBytes = 32768
) (
  input  logic         clk_i,
  input  logic         rst_i,

  input  logic         uart_rx_i,
  output logic         uart_tx_o,

  output word_access_t register_o,
  output logic         nic_start_o,
  input  word_answer_t nic_answer_i,
  output logic         port_start_o,
  input  word_answer_t port_answer_i,

  // An AXI4 master whose bursts are of one beat. It always takes responses.
  output memory_request_t  memory_request_o,
  input  memory_response_t memory_response_i,

  output logic         reset_o,  // These three are pulses.
  output logic         request_o,
  output logic         bad_frame_o
);
  localparam int unsigned CyclesPerBit = (1000 * ClockKhz + Baud / 2) / Baud;
  localparam int unsigned NeededKhz = CyclesPerBit * Baud / 1000;

  if (NeededKhz * 100 < ClockKhz * 98 || NeededKhz * 100 > ClockKhz * 102) begin : gen_bad_baud
    $error("The clock cannot make this baud rate within 2 percent");
  end

  logic [7:0] received, sent, request, reply;
  logic [6:0] request_index;
  logic received_valid, sent_valid, sent_ready, request_valid, listen;
  logic reply_last, reply_valid, reply_ready;

  mrc_uart #(.CyclesPerBit(CyclesPerBit)) u_uart (
    .clk_i, .rst_i,
    .rx_i(uart_rx_i), .received_o(received), .received_valid_o(received_valid),
    .send_i(sent), .send_valid_i(sent_valid), .send_ready_o(sent_ready), .tx_o(uart_tx_o)
  );

  mrc_frame_receiver u_receiver (
    .clk_i, .rst_i, .byte_i(received), .byte_valid_i(received_valid), .listen_i(listen),
    .data_o(request), .data_valid_o(request_valid), .index_o(request_index),
    .good_o(request_o), .bad_o(bad_frame_o)
  );

  mrc_frame_sender u_sender (
    .clk_i, .rst_i,
    .data_i(reply), .last_i(reply_last), .valid_i(reply_valid), .ready_o(reply_ready),
    .byte_o(sent), .byte_valid_o(sent_valid), .byte_ready_i(sent_ready)
  );

  logic [23:0] address;
  logic [31:0] data;
  logic [3:0] strobes;
  logic write, memory_start, register_start;
  word_answer_t memory_answer, answer;

  assign nic_start_o  = register_start && !address[20];
  assign port_start_o = register_start && address[20];
  assign answer = memory_answer.done ? memory_answer :
                  nic_answer_i.done  ? nic_answer_i  : port_answer_i;

  mrc_bridge_engine #(.MemoryBytes(MemoryBytes)) u_engine (
    .clk_i, .rst_i,
    .request_i(request), .request_valid_i(request_valid), .request_index_i(request_index),
    .request_good_i(request_o), .listen_o(listen),
    .reply_o(reply), .reply_last_o(reply_last), .reply_valid_o(reply_valid),
    .reply_ready_i(reply_ready),
    .memory_start_o(memory_start), .register_start_o(register_start), .write_o(write),
    .address_o(address), .data_o(data), .strobes_o(strobes),
    .done_i(answer.done), .failed_i(answer.failed), .data_i(answer.data), .reset_o
  );

  assign register_o = '{write: write, address: {address[19:2], 2'b0}, data: data};

  word_request_t word_request;
  word_response_t word_response;

  mrc_axil_master u_memory (
    .clk_i, .rst_i, .start_i(memory_start), .write_i(write), .address_i(32'({address[23:2], 2'b0})),
    .data_i(data), .answer_o(memory_answer), .request_o(word_request), .response_i(word_response)
  );

  assign memory_request_o = '{
      read: '{ar_valid: word_request.ar_valid, ar: '{addr: word_request.ar_addr, len: '0},
              r_ready: word_request.r_ready},
      write: '{aw_valid: word_request.aw_valid, aw: '{addr: word_request.aw_addr, len: '0},
               w_valid: word_request.w_valid,
               w: '{last: 1'b1, strb: strobes, data: word_request.w_data},
               b_ready: word_request.b_ready}
  };
  assign word_response = '{
      aw_ready: memory_response_i.write.aw_ready,
      w_ready: memory_response_i.write.w_ready,
      b_valid: memory_response_i.write.b_valid,
      b_resp: memory_response_i.write.b_resp,
      ar_ready: memory_response_i.read.ar_ready,
      r_valid: memory_response_i.read.r_valid,
      r_resp: memory_response_i.read.r.resp,
      r_data: memory_response_i.read.r.data
  };

  logic unused;
  assign unused = ^{memory_response_i.read.r.last, address[1:0]};
endmodule
