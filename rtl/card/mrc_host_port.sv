`include "mrc_assert.svh"

// The card's AXI4-Lite slave. It makes one access at a time, to the NIC in the first MiB or to the
// ports in the second, and makes those of a function reset in between. A write takes seven cycles.
//
// A write waits for no DMA, and for no read's data to be taken. When a write and a read are both on
// offer, the write goes first and the read next. No output depends combinationally on an input.
module mrc_host_port import mrc_system_pkg::*, mrc_regs_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,

  input  word_request_t  request_i,
  input  logic [3:0]     strobes_i,
  output word_response_t response_o,

  input  logic           reset_request_i,  // A reset starts as it rises.
  output logic           reset_done_o,     // For a cycle, and for as long as the request stays.

  output word_access_t   access_o,
  output logic           nic_start_o,
  input  word_answer_t   nic_answer_i,
  output logic           port_start_o,
  input  word_answer_t   port_answer_i
);
  localparam int unsigned PortsBit = 20;
  localparam logic [1:0] Okay = 2'b00, SlaveError = 2'b10;

  typedef enum logic [2:0] {Idle, Write, Read, StartReset, PollReset} job_e;

  job_e job_q, next;
  word_answer_t answer;
  device_status_t status;
  logic has_write, may_read, write_first, to_ports, whole;
  logic passed_q;  // A write has gone ahead of the read that is on offer.
  logic skipped_q, partial_q, requested_q, must_start_q, must_poll_q;
  logic write_taken_q, read_taken_q, b_valid_q, r_valid_q;
  logic [1:0] b_resp_q, r_resp_q;
  logic [31:0] r_data_q;

  assign has_write = request_i.aw_valid && request_i.w_valid;
  assign may_read = request_i.ar_valid && !r_valid_q;
  assign write_first = has_write && !(may_read && passed_q);
  assign whole = strobes_i == '1;
  assign to_ports = next == Write && request_i.aw_addr[PortsBit] ||
                    next == Read && request_i.ar_addr[PortsBit];

  always_comb begin
    if (job_q != Idle) next = Idle;
    else if (must_start_q) next = StartReset;
    else if (write_first && !b_valid_q) next = Write;
    else if (may_read && !write_first) next = Read;
    else next = must_poll_q ? PollReset : Idle;
  end

  // The registers have no byte strobes, so a write of less than a word goes nowhere.
  assign answer = skipped_q ? '{done: 1'b1, failed: partial_q, data: '0}
                : port_answer_i.done ? port_answer_i : nic_answer_i;
  assign status = answer.data;

  always_ff @(posedge clk_i) begin
    write_taken_q <= next == Write;
    read_taken_q  <= next == Read;
    skipped_q     <= next == Write && !whole;
    partial_q     <= strobes_i != '0;
    nic_start_o   <= next != Idle && !to_ports && (next != Write || whole);
    port_start_o  <= to_ports && (next != Write || whole);
    if (next != Idle) job_q <= next;
    if (next inside {Write, Read}) passed_q <= next == Write && may_read;
    unique case (next)
      Write: access_o <= '{write: 1'b1, address: 20'(request_i.aw_addr), data: request_i.w_data};
      Read: access_o <= '{write: 1'b0, address: 20'(request_i.ar_addr), data: '0};
      StartReset: access_o <= '{write: 1'b1, address: 20'(DeviceResetAddr), data: 32'd1};
      PollReset: access_o <= '{write: 1'b0, address: 20'(DeviceStatusAddr), data: '0};
      default: ;
    endcase

    if (request_i.b_ready) b_valid_q <= 1'b0;
    if (request_i.r_ready) r_valid_q <= 1'b0;
    if (!reset_request_i) reset_done_o <= 1'b0;
    if (next == StartReset) begin
      must_start_q <= 1'b0;
      must_poll_q  <= 1'b1;
    end
    if (answer.done) begin
      job_q <= Idle;
      if (job_q == Write) begin
        b_valid_q <= 1'b1;
        b_resp_q  <= answer.failed ? SlaveError : Okay;
      end
      if (job_q == Read) begin
        r_valid_q <= 1'b1;
        r_resp_q  <= answer.failed ? SlaveError : Okay;
        r_data_q  <= answer.failed ? '0 : answer.data;
      end
      if (job_q == PollReset && !status.resetting) begin
        must_poll_q  <= 1'b0;
        reset_done_o <= !must_start_q;
      end
    end
    requested_q <= reset_request_i;
    if (reset_request_i && !requested_q) begin
      must_start_q <= 1'b1;
      reset_done_o <= 1'b0;
    end

    if (rst_i) begin
      job_q <= Idle;
      write_taken_q <= '0;
      read_taken_q <= '0;
      skipped_q <= '0;
      passed_q <= '0;
      nic_start_o <= '0;
      port_start_o <= '0;
      b_valid_q <= '0;
      r_valid_q <= '0;
      requested_q <= '0;
      must_start_q <= '0;
      must_poll_q <= '0;
      reset_done_o <= '0;
    end
  end

  assign response_o = '{
      aw_ready: write_taken_q, w_ready: write_taken_q, b_valid: b_valid_q, b_resp: b_resp_q,
      ar_ready: read_taken_q, r_valid: r_valid_q, r_resp: r_resp_q, r_data: r_data_q
  };

  logic unused;
  assign unused = ^{request_i.aw_addr[31:PortsBit+1], request_i.ar_addr[31:PortsBit+1], status};

  `MRC_ASSERT_IF(AnswerIsToAnAccess, answer.done, job_q != Idle)
  `MRC_ASSERT_HELD(ResponseHeld, b_valid_q, request_i.b_ready, b_resp_q)
  `MRC_ASSERT_HELD(ReadDataHeld, r_valid_q, request_i.r_ready, r_data_q)
endmodule
