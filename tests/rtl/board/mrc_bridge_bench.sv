// mrc_uart_bridge, and the DMA memory that it shares with two more masters.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_bridge_bench import mrc_system_pkg::*, mrc_board_pkg::*; (
  input  logic        clk_i, rst_i, uart_rx_i,
  output logic        uart_tx_o, reset_o, request_o, bad_frame_o,

  output logic        nic_start_o, port_start_o, write_o,
  output int unsigned address_o, data_o,
  input  logic        nic_done_i, port_done_i, failed_i,
  input  int unsigned data_i,

  input  logic        arvalid_i[2], rready_i[2], awvalid_i[2], wvalid_i[2], wlast_i[2], bready_i[2],
  input  int unsigned address_i[2], len_i[2], wdata_i[2], wstrb_i[2],
  output logic        arready_o[2], rvalid_o[2], rlast_o[2], awready_o[2], wready_o[2], bvalid_o[2],
  output int unsigned rdata_o[2], rresp_o[2], bresp_o[2]
);
  localparam int unsigned Bytes = 12288;

  memory_request_t requests[3];
  memory_response_t responses[3];
  pattern_write_t pattern_o;
  word_access_t register;
  word_answer_t nic_answer, port_answer;

  assign nic_answer = '{done: nic_done_i, failed: failed_i == nic_done_i,
                        data: nic_done_i ? data_i : ~data_i};
  assign port_answer = '{done: port_done_i, failed: failed_i == port_done_i,
                         data: port_done_i ? data_i : ~data_i};
  assign write_o = register.write;
  assign address_o = register.address;
  assign data_o = register.data;

  mrc_uart_bridge #(.ClockKhz(6000), .Baud(1000000), .MemoryBytes(Bytes)) u_bridge (
    .register_o(register), .nic_answer_i(nic_answer), .port_answer_i(port_answer),
    .memory_request_o(requests[2]), .memory_response_i(responses[2]), .*
  );

  mrc_dma_memory #(.Bytes(Bytes)) u_memory (.request_i(requests), .response_o(responses), .*);

  for (genvar i = 0; i < 2; i++) begin : gen_master
    assign requests[i].read.ar_valid = arvalid_i[i];
    assign requests[i].read.ar.addr = address_i[i];
    assign requests[i].read.ar.len = len_i[i];
    assign requests[i].read.r_ready = rready_i[i];
    assign requests[i].write.aw_valid = awvalid_i[i];
    assign requests[i].write.aw.addr = address_i[i];
    assign requests[i].write.aw.len = len_i[i];
    assign requests[i].write.w_valid = wvalid_i[i];
    assign requests[i].write.w.last = wlast_i[i];
    assign requests[i].write.w.strb = wstrb_i[i];
    assign requests[i].write.w.data = wdata_i[i];
    assign requests[i].write.b_ready = bready_i[i];

    assign arready_o[i] = responses[i].read.ar_ready;
    assign rvalid_o[i] = responses[i].read.r_valid;
    assign rlast_o[i] = responses[i].read.r.last;
    assign rdata_o[i] = responses[i].read.r.data;
    assign rresp_o[i] = responses[i].read.r.resp;
    assign awready_o[i] = responses[i].write.aw_ready;
    assign wready_o[i] = responses[i].write.w_ready;
    assign bvalid_o[i] = responses[i].write.b_valid;
    assign bresp_o[i] = responses[i].write.b_resp;
  end
endmodule
