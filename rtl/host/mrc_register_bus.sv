// Joins the host's and firmware's AXI4-Lite ports into one bus, and rings the doorbells.
module mrc_register_bus
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*;
#(
  parameter int unsigned Qps = 1024,
  parameter int unsigned Cqs = 1024
) (
  input  logic         clk_i,
  input  logic         rst_i,

  input  register_request_t  request_i[2],
  output register_response_t response_o[2],

  input  logic         room_i,  // Writes wait while it is low; up to four more may follow.
  output access_t      access_o,
  output logic         write_o,
  output logic         read_o,
  input  logic [31:0]  read_data_i,
  input  logic         read_done_i,

  output doorbell_t    send_doorbell_o,
  output doorbell_t    receive_doorbell_o,
  output cq_doorbell_t cq_doorbell_o,
  output logic         consumer_valid_o,
  output logic         arm_valid_o,

  output logic         idle_o
);
  access_t offered[2], access;
  logic [1:0] offered_valid, offered_ready, port_idle;
  logic valid, room_q, reading_q, unused_port;

  for (genvar port = 0; port < 2; port++) begin : gen_port
    mrc_axil_port #(.Privileged(port == 1)) u_port (
      .clk_i, .rst_i,
      .request_i(request_i[port]), .response_o(response_o[port]),
      .write_room_i(room_q), .read_room_i(!reading_q && !read_o),
      .access_o(offered[port]), .access_valid_o(offered_valid[port]),
      .access_ready_i(offered_ready[port]), .read_data_i, .read_done_i, .idle_o(port_idle[port])
    );
  end

  mrc_merge #(.data_t(access_t), .Inputs(2)) u_merge (
    .clk_i, .rst_i, .in_i(offered), .in_valid_i(offered_valid), .in_ready_o(offered_ready),
    .out_o(access), .out_source_o(unused_port), .out_valid_o(valid), .out_ready_i(1'b1)
  );

  assign access_o = '{write: access.write, address: {access.address[19:2], 2'b0},
                      data: access.data};
  assign write_o = valid && access.write;
  assign read_o = valid && !access.write;

  int unsigned address;
  operation_t operation;
  cq_arm_t arm;
  logic in_doorbell, rings_qp, rings_cq, kicks;

  assign address = 32'(access_o.address);
  assign operation = access.data;
  assign arm = access.data;
  // A queue has two doorbells, at the start of a cache line of its own.
  assign in_doorbell = address % QpDoorbellsStride < 8;
  assign rings_qp = write_o && in_doorbell &&
      address / (Qps * QpDoorbellsStride) == QpDoorbellsAddr / (Qps * QpDoorbellsStride);
  assign rings_cq = write_o && in_doorbell &&
      address / (Cqs * CqDoorbellsStride) == CqDoorbellsAddr / (Cqs * CqDoorbellsStride);
  assign kicks = write_o && address == ControlOperationAddr && operation.kick;

  logic send_q, receive_q, rung_q;
  qp_t qp_q;

  always_ff @(posedge clk_i) begin
    room_q <= room_i;
    reading_q <= read_o || (reading_q && !read_done_i);

    send_q <= kicks || (rings_qp && !address[2]);
    receive_q <= kicks || (rings_qp && address[2]);
    consumer_valid_o <= rings_cq && !address[2];
    arm_valid_o <= rings_cq && address[2];
    if (write_o) begin
      rung_q <= rings_qp;
      qp_q <= (rings_qp ? qp_t'(address / QpDoorbellsStride) : operation.index) & qp_t'(Qps - 1);
      cq_doorbell_o <= '{cq: cq_t'(address / CqDoorbellsStride) & cq_t'(Cqs - 1), index: arm.seen,
                         solicited_only: arm.solicited_only};
    end
    if (rst_i) begin
      room_q <= '0;
      reading_q <= '0;
      send_q <= '0;
      receive_q <= '0;
      consumer_valid_o <= '0;
      arm_valid_o <= '0;
    end
  end

  assign send_doorbell_o = '{valid: send_q, write: rung_q, qp: qp_q,
                             posted: msn_t'(cq_doorbell_o.index)};
  assign receive_doorbell_o = '{valid: receive_q, write: rung_q, qp: qp_q,
                                posted: msn_t'(cq_doorbell_o.index)};
  assign idle_o = port_idle == '1 && !valid && !send_q && !receive_q && !arm_valid_o;

  logic unused;
  assign unused = ^{
      operation.busy, operation.reserved21, operation.fence, operation.init_cq,
      operation.init_receive, operation.init_send, operation.reserved10, access.address[1:0],
      arm.reserved24
  };
endmodule
