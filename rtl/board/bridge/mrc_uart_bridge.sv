// A PC's way into a board: registers, the DMA memory and a reset, over a UART.
module mrc_uart_bridge import mrc_board_pkg::*; #(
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
  output logic [31:0]  address_o,
  output logic         ar_valid_o,
  input  logic         ar_ready_i,
  input  read_beat_t   r_i,
  input  logic         r_valid_i,
  output logic         aw_valid_o,
  input  logic         aw_ready_i,
  output write_beat_t  w_o,
  output logic         w_valid_o,
  input  logic         w_ready_i,
  input  logic         b_failed_i,
  input  logic         b_valid_i,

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
  assign address_o = 32'({address[23:2], 2'b0});
  assign w_o = '{last: 1'b1, strobes: strobes, data: data};

  mrc_axil_master u_memory (
    .clk_i, .rst_i, .start_i(memory_start), .write_i(write), .answer_o(memory_answer),
    .awvalid_o(aw_valid_o), .awready_i(aw_ready_i), .wvalid_o(w_valid_o), .wready_i(w_ready_i),
    .bresp_i(axi_response(b_failed_i)), .bvalid_i(b_valid_i),
    .arvalid_o(ar_valid_o), .arready_i(ar_ready_i),
    .rdata_i(r_i.data), .rresp_i(axi_response(r_i.failed)), .rvalid_i(r_valid_i)
  );

  logic unused;
  assign unused = ^{r_i.last, address[1:0]};
endmodule
