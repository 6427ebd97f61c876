// The three ways in which a board makes single accesses, with their structs taken apart. Master 0
// is the processor's side of mrc_port_bus, 1 is the bridge's, and 2 is mrc_axil_master.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_board_buses_bench import mrc_system_pkg::*; (
  input  logic        clk_i, rst_i,

  input  logic        start_i[3], write_i[3],
  input  int unsigned address_i[3], data_i[3],
  output logic        done_o[3], failed_o[3],
  output int unsigned data_o[3],

  output logic [1:0]  port_read_o, port_write_o,
  output int unsigned port_address_o, port_data_o,
  input  logic [31:0] port_data_i[2],
  input  logic [1:0]  port_done_i,

  output logic        awvalid_o, wvalid_o, arvalid_o, bready_o, rready_o,
  output int unsigned awaddr_o, wdata_o, araddr_o,
  input  logic        awready_i, wready_i, arready_i, bvalid_i, rvalid_i,
  input  int unsigned bresp_i, rresp_i, rdata_i
);
  word_access_t accesses[2];
  word_answer_t answers[3];
  word_request_t request;
  word_response_t response;
  logic [11:2] port_address;

  always_comb begin
    for (int i = 0; i < 2; i++) begin
      accesses[i].write = write_i[i];
      accesses[i].address = address_i[i];
      accesses[i].data = data_i[i];
    end
    response.aw_ready = awready_i;
    response.w_ready = wready_i;
    response.ar_ready = arready_i;
    response.b_valid = bvalid_i;
    response.b_resp = bresp_i;
    response.r_valid = rvalid_i;
    response.r_resp = rresp_i;
    response.r_data = rdata_i;
  end

  mrc_port_bus #(.Ports(2)) u_port_bus (
    .clk_i, .rst_i,
    .cpu_access_i(accesses[0]), .cpu_start_i(start_i[0]), .cpu_answer_o(answers[0]),
    .bridge_access_i(accesses[1]), .bridge_start_i(start_i[1]), .bridge_answer_o(answers[1]),
    .address_o(port_address), .data_o(port_data_o), .read_o(port_read_o), .write_o(port_write_o),
    .data_i(port_data_i), .done_i(port_done_i)
  );

  mrc_axil_master u_master (
    .clk_i, .rst_i, .start_i(start_i[2]), .write_i(write_i[2]), .address_i(address_i[2]),
    .data_i(data_i[2]), .answer_o(answers[2]), .request_o(request), .response_i(response)
  );

  always_comb begin
    for (int i = 0; i < 3; i++) begin
      done_o[i] = answers[i].done;
      failed_o[i] = answers[i].failed;
      data_o[i] = answers[i].data;
    end
    port_address_o = 4 * port_address;
    awvalid_o = request.aw_valid;
    awaddr_o = request.aw_addr;
    wvalid_o = request.w_valid;
    wdata_o = request.w_data;
    bready_o = request.b_ready;
    arvalid_o = request.ar_valid;
    araddr_o = request.ar_addr;
    rready_o = request.r_ready;
  end
endmodule
