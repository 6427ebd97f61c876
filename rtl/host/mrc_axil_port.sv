`include "mrc_assert.svh"

// An AXI4-Lite slave that turns reads and writes into one stream of accesses, one in two cycles.
// No output depends combinationally on an AXI input. Without Privileged, firmware's addresses give
// an error response and go no further.
module mrc_axil_port import mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter bit Privileged = 1'b0
) (
  input  logic        clk_i,
  input  logic        rst_i,

  input  logic [19:0] awaddr_i,
  input  logic        awvalid_i,
  output logic        awready_o,
  input  logic [31:0] wdata_i,
  input  logic        wvalid_i,
  output logic        wready_o,
  output logic [1:0]  bresp_o,
  output logic        bvalid_o,
  input  logic        bready_i,
  input  logic [19:0] araddr_i,
  input  logic        arvalid_i,
  output logic        arready_o,
  output logic [31:0] rdata_o,
  output logic [1:0]  rresp_o,
  output logic        rvalid_o,
  input  logic        rready_i,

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

  function automatic logic allowed(logic [19:0] address, logic write);
    if (Privileged) return 1'b1;
    if (write && 32'(address[19:2]) inside {DeviceCommandConsumerAddr / 4, DeviceEventProducerAddr / 4}) begin
      return 1'b0;
    end
    return 32'(address) < ControlHardwareEventAddr ||
           (32'(address) >= QpDoorbellsAddr && 32'(address) < QpsAddr);
  endfunction

  logic [19:0] write_address_q, read_address_q;
  logic [31:0] data_q;
  logic has_address_q, has_data_q, has_read_q, reading_q, write_allowed_q, read_allowed_q;
  logic write_waits, read_waits, writes, write_ends;

  assign {awready_o, wready_o, arready_o} = ~{has_address_q, has_data_q, has_read_q};
  assign write_waits = has_address_q && has_data_q && !bvalid_o;
  assign read_waits = has_read_q && !reading_q && !rvalid_o;

  // A write cannot starve a read, as the next one is ready no sooner than two cycles later.
  assign writes = write_waits && write_allowed_q && write_room_i;
  assign access_valid_o = writes || (read_waits && read_allowed_q && read_room_i);
  assign access_o = '{write: writes, address: writes ? write_address_q : read_address_q, data: data_q};
  assign write_ends = (writes && access_ready_i) || (write_waits && !write_allowed_q);

  always_ff @(posedge clk_i) begin
    if (awvalid_i && awready_o) begin
      {has_address_q, write_address_q, write_allowed_q} <= {1'b1, awaddr_i, allowed(awaddr_i, 1'b1)};
    end
    if (wvalid_i && wready_o) {has_data_q, data_q} <= {1'b1, wdata_i};
    if (bready_i) bvalid_o <= 1'b0;
    if (write_ends) begin
      {has_address_q, has_data_q, bvalid_o} <= 3'b001;
      bresp_o <= write_allowed_q ? Okay : SlaveError;
    end

    if (arvalid_i && arready_o) begin
      {has_read_q, read_address_q, read_allowed_q} <= {1'b1, araddr_i, allowed(araddr_i, 1'b0)};
    end
    if (rready_i) rvalid_o <= 1'b0;
    if (access_valid_o && access_ready_i && !writes) reading_q <= 1'b1;
    if ((reading_q && read_done_i) || (read_waits && !read_allowed_q)) begin
      {has_read_q, reading_q, rvalid_o} <= 3'b001;
      rdata_o <= read_allowed_q ? read_data_i : '0;
      rresp_o <= read_allowed_q ? Okay : SlaveError;
    end
    if (rst_i) {has_address_q, has_data_q, has_read_q, reading_q, bvalid_o, rvalid_o} <= '0;
  end

  assign idle_o = !has_address_q && !has_data_q && !has_read_q && !bvalid_o && !rvalid_o;

  `MRC_ASSERT_HELD(ResponseHeld, bvalid_o, bready_i, bresp_o)
  `MRC_ASSERT_HELD(ReadDataHeld, rvalid_o, rready_i, rdata_o)
endmodule
