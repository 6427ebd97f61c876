// The parts of a card that face the bridge, side by side. The arrays are the three DMA masters.
// A beat carries one word, in its lowest and its highest bits.
module mrc_card_buses_bench import mrc_system_pkg::*, mrc_card_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,

  input  logic [31:0] ar_addr_i[3], aw_addr_i[3], w_data_i[3], r_data_i,
  input  logic [7:0]  ar_len_i[3], aw_len_i[3],
  input  logic        ar_valid_i[3], aw_valid_i[3], w_valid_i[3], w_last_i[3],
  input  logic        r_ready_i[3], b_ready_i[3],
  input  logic        ar_ready_i, aw_ready_i, w_ready_i, r_valid_i, r_last_i, b_valid_i,
  input  logic [1:0]  r_resp_i, b_resp_i,
  input  axi_id_t     r_id_i,
  output logic [31:0] ar_addr_o, aw_addr_o, w_data_o, r_data_o[3],
  output logic [7:0]  ar_len_o, aw_len_o,
  output logic        ar_valid_o, aw_valid_o, w_valid_o, w_last_o, r_ready_o, b_ready_o,
  output logic        ar_ready_o[3], aw_ready_o[3], w_ready_o[3],
  output logic        r_valid_o[3], r_last_o[3], b_valid_o[3],
  output logic [1:0]  r_resp_o[3], b_resp_o[3],
  output axi_id_t     ar_id_o,

  input  logic [31:0] write_address_i, write_data_i, read_address_i,
  input  logic [3:0]  strobes_i,
  input  logic        write_i, read_i, write_answer_ready_i, read_answer_ready_i, reset_i,
  output logic        write_taken_o, read_taken_o, write_answer_o, read_answer_o, reset_done_o,
  output logic [1:0]  write_resp_o, read_resp_o,
  output logic [31:0] read_data_o,
  output logic        nic_start_o, port_start_o, access_write_o,
  output logic [31:0] access_address_o, access_data_o,
  input  logic        nic_done_i, port_done_i, failed_i,
  input  logic [31:0] answer_i,

  input  logic [2:0]  vectors_i, acknowledge_i,
  output logic [2:0]  request_o
);
  function automatic beat_data_t spread(logic [31:0] word);
    return {word, {8 * BeatBytes - 64{1'b0}}, word};
  endfunction

  function automatic logic [31:0] gather(beat_data_t data);
    return data == spread(data[31:0]) ? data[31:0] : '1;
  endfunction

  card_read_request_t read_requests[3], read_request;
  card_read_response_t read_responses[3], read_response;
  card_write_request_t write_requests[3], write_request;
  card_write_response_t write_responses[3], write_response;

  for (genvar m = 0; m < 3; m++) begin : gen_master
    assign read_requests[m] = '{ar_valid: ar_valid_i[m], r_ready: r_ready_i[m],
                                ar: '{addr: 48'(ar_addr_i[m]), len: ar_len_i[m]}};
    assign write_requests[m] = '{
        aw_valid: aw_valid_i[m], w_valid: w_valid_i[m], b_ready: b_ready_i[m],
        aw: '{addr: 48'(aw_addr_i[m]), len: aw_len_i[m]},
        w: '{last: w_last_i[m], strb: {2{w_data_i[m]}}, data: spread(w_data_i[m])}
    };
    assign {ar_ready_o[m], r_valid_o[m], r_last_o[m], r_resp_o[m]} = read_responses[m][516:512];
    assign r_data_o[m] = gather(read_responses[m].r.data);
    assign {aw_ready_o[m], w_ready_o[m], b_valid_o[m], b_resp_o[m]} = write_responses[m];
  end

  assign read_response = '{ar_ready: ar_ready_i, r_valid: r_valid_i,
                           r: '{last: r_last_i, resp: r_resp_i, data: spread(r_data_i)}};
  assign write_response = '{aw_ready: aw_ready_i, w_ready: w_ready_i, b_valid: b_valid_i,
                            b_resp: b_resp_i};

  mrc_read_merge #(.Reads(5)) u_reads (
    .clk_i, .rst_i, .request_i(read_requests), .response_o(read_responses),
    .request_o(read_request), .request_id_o(ar_id_o),
    .response_i(read_response), .response_id_i(r_id_i)
  );

  mrc_write_merge #(.Writes(8)) u_writes (
    .clk_i, .rst_i, .request_i(write_requests), .response_o(write_responses),
    .request_o(write_request), .response_i(write_response)
  );

  assign ar_valid_o = read_request.ar_valid;
  assign r_ready_o  = read_request.r_ready;
  assign ar_addr_o  = 32'(read_request.ar.addr);
  assign ar_len_o   = read_request.ar.len;
  assign aw_valid_o = write_request.aw_valid;
  assign w_valid_o  = write_request.w_valid;
  assign b_ready_o  = write_request.b_ready;
  assign aw_addr_o  = 32'(write_request.aw.addr);
  assign aw_len_o   = write_request.aw.len;
  assign w_last_o   = write_request.w.last;
  assign w_data_o   = write_request.w.strb == {2{write_request.w.data[31:0]}}
                      ? gather(write_request.w.data) : '1;

  word_request_t request;
  word_response_t response;
  word_access_t access;
  word_answer_t nic_answer, port_answer;

  assign request = '{
      aw_valid: write_i, aw_addr: write_address_i, w_valid: write_i, w_data: write_data_i,
      b_ready: write_answer_ready_i,
      ar_valid: read_i, ar_addr: read_address_i, r_ready: read_answer_ready_i
  };
  assign nic_answer = nic_done_i ? '{done: 1'b1, failed: failed_i, data: answer_i} : '0;
  assign port_answer = port_done_i ? '{done: 1'b1, failed: failed_i, data: answer_i} : '0;

  mrc_host_port u_host_port (
    .clk_i, .rst_i, .request_i(request), .strobes_i, .response_o(response),
    .reset_request_i(reset_i), .reset_done_o, .access_o(access),
    .nic_start_o, .nic_answer_i(nic_answer), .port_start_o, .port_answer_i(port_answer)
  );

  assign write_taken_o    = response.aw_ready && response.w_ready;
  assign read_taken_o     = response.ar_ready;
  assign write_answer_o   = response.b_valid;
  assign read_answer_o    = response.r_valid;
  assign write_resp_o     = response.b_resp;
  assign read_resp_o      = response.r_resp;
  assign read_data_o      = response.r_data;
  assign access_write_o   = access.write;
  assign access_address_o = 32'(access.address);
  assign access_data_o    = access.data;

  mrc_card_interrupts u_interrupts (.clk_i, .rst_i, .vectors_i, .request_o, .acknowledge_i);

  logic unused;
  assign unused = ^{read_request.ar.addr[47:32], write_request.aw.addr[47:32]};
endmodule
