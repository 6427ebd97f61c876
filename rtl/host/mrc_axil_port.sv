`include "mrc_assert.svh"

// An AXI4-Lite slave that turns reads and writes into one stream of accesses, one in two cycles.
// No output depends combinationally on an AXI input. Without Privileged, firmware's addresses give
// an error response and go no further.
module mrc_axil_port import mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter bit Privileged = 1'b0
) (
  input  logic        clk_i,
  input  logic        rst_i,

  input  register_request_t  request_i,
  output register_response_t response_o,

  input  logic        write_room_i,
  input  logic        read_room_i,
  output access_t     access_o,
  output logic        access_valid_o,
  input  logic        access_ready_i,
  input  logic [31:0] read_data_i,
  input  logic        read_done_i,

  output logic        idle_o
);
  localparam logic [1:0] Okay = 2'b00, SlaveError = 2'b10;

  function automatic logic allowed(register_address_t address, logic write);
    if (Privileged) return 1'b1;
    if (write && 32'(address) / 4 == DeviceCommandConsumerAddr / 4) return 1'b0;
    return 32'(address) < ControlHardwareEventAddr ||
           (32'(address) >= QpDoorbellsAddr && 32'(address) < QpsAddr);
  endfunction

  register_address_t write_address_q, read_address_q;
  logic [31:0] data_q, r_data_q;
  logic [1:0] b_resp_q, r_resp_q;
  logic b_valid_q, r_valid_q;
  logic has_address_q, has_data_q, has_read_q, reading_q, write_allowed_q, read_allowed_q;
  logic write_waits, read_waits, writes, write_ends;

  assign response_o = '{
      aw_ready: !has_address_q,
      w_ready: !has_data_q,
      b_valid: b_valid_q,
      b_resp: b_resp_q,
      ar_ready: !has_read_q,
      r_valid: r_valid_q,
      r_resp: r_resp_q,
      r_data: r_data_q
  };
  assign write_waits = has_address_q && has_data_q && !b_valid_q;
  assign read_waits = has_read_q && !reading_q && !r_valid_q;

  // A write cannot starve a read, as the next one is ready no sooner than two cycles later.
  assign writes = write_waits && write_allowed_q && write_room_i;
  assign access_valid_o = writes || (read_waits && read_allowed_q && read_room_i);
  assign access_o = '{write: writes, address: writes ? write_address_q : read_address_q,
                      data: data_q};
  assign write_ends = (writes && access_ready_i) || (write_waits && !write_allowed_q);

  always_ff @(posedge clk_i) begin
    if (request_i.aw_valid && response_o.aw_ready) begin
      has_address_q <= 1'b1;
      write_address_q <= request_i.aw_addr;
      write_allowed_q <= allowed(request_i.aw_addr, 1'b1);
    end
    if (request_i.w_valid && response_o.w_ready) begin
      has_data_q <= 1'b1;
      data_q <= request_i.w_data;
    end
    if (request_i.b_ready) b_valid_q <= 1'b0;
    if (write_ends) begin
      has_address_q <= 1'b0;
      has_data_q <= 1'b0;
      b_valid_q <= 1'b1;
      b_resp_q <= write_allowed_q ? Okay : SlaveError;
    end

    if (request_i.ar_valid && response_o.ar_ready) begin
      has_read_q <= 1'b1;
      read_address_q <= request_i.ar_addr;
      read_allowed_q <= allowed(request_i.ar_addr, 1'b0);
    end
    if (request_i.r_ready) r_valid_q <= 1'b0;
    if (access_valid_o && access_ready_i && !writes) reading_q <= 1'b1;
    if ((reading_q && read_done_i) || (read_waits && !read_allowed_q)) begin
      has_read_q <= 1'b0;
      reading_q <= 1'b0;
      r_valid_q <= 1'b1;
      r_data_q <= read_allowed_q ? read_data_i : '0;
      r_resp_q <= read_allowed_q ? Okay : SlaveError;
    end
    if (rst_i) begin
      has_address_q <= '0;
      has_data_q <= '0;
      has_read_q <= '0;
      reading_q <= '0;
      b_valid_q <= '0;
      r_valid_q <= '0;
    end
  end

  assign idle_o = !has_address_q && !has_data_q && !has_read_q && !b_valid_q && !r_valid_q;

  `MRC_ASSERT_HELD(ResponseHeld, b_valid_q, request_i.b_ready, b_resp_q)
  `MRC_ASSERT_HELD(ReadDataHeld, r_valid_q, request_i.r_ready, r_data_q)
endmodule
