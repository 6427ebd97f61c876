// Runs firmware's operations: loading a QP's or CQ's state, and the fence.
module mrc_operations import mrc_wire_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*; (
  input  logic    clk_i,
  input  logic    rst_i,

  input  access_t access_i,
  input  logic    write_i,

  output init_t   init_o,
  output logic    epoch_o,
  input  logic    drained_i,
  output logic    busy_o
);
  // Longer than any pipeline: by then all have run dry under `hold`, and before a fence all have
  // seen firmware's latest settings.
  localparam logic [6:0] LeadCycles = 7'd20;
  localparam logic [6:0] TailCycles = 7'd4;

  localparam logic [6:0] WordsInAUnit = 7'(2 ** $bits(unit_index_t) / $bits(bitmap_word_t));
  localparam logic [6:0] LastPlane = 7'($bits(plane_mask_t) - 1);

  typedef enum logic [2:0] {Idle, Lead, Load, Tail, Drain} state_e;

  state_e state_q;
  operation_t asked, operation_q;
  logic [6:0] last_step;
  logic loads, drained_q;

  assign asked = access_i.data;
  assign loads = operation_q.init_send || operation_q.init_receive || operation_q.init_cq;
  // A step for each word of a receive window, and at least one for each plane.
  assign last_step = operation_q.init_receive && init_o.receive_window.enable
                         ? ~(-WordsInAUnit << init_o.receive_window.size_log) | LastPlane
                         : LastPlane;
  assign busy_o = state_q != Idle;

  always_ff @(posedge clk_i) begin
    drained_q <= drained_i;
    if (busy_o) init_o.step <= init_o.step + 1'b1;

    unique case (state_q)
      Idle: begin
        init_o.step <= '0;
        if (write_i && 32'(access_i.address) == ControlOperationAddr) begin
          state_q <= Lead;
          operation_q <= asked;
          init_o.index <= asked.index;
          init_o.hold <= asked.init_send || asked.init_receive || asked.init_cq;
        end
      end
      Lead: if (init_o.step == LeadCycles) begin
        state_q <= loads ? Load : Tail;
        init_o.step <= 7'd0;
        init_o.send <= operation_q.init_send;
        init_o.receive <= operation_q.init_receive;
        init_o.cq <= operation_q.init_cq;
        if (operation_q.fence) epoch_o <= !epoch_o;
      end
      Load: if (init_o.step == last_step) begin
        state_q <= Tail;
        init_o.step <= 7'd0;
        init_o.send <= '0;
        init_o.receive <= '0;
        init_o.cq <= '0;
      end
      Tail: if (init_o.step == TailCycles) begin
        state_q <= operation_q.fence ? Drain : Idle;
        init_o.hold <= 1'b0;
      end
      default: if (drained_q) state_q <= Idle;
    endcase

    if (write_i) begin
      unique case (32'(access_i.address))
        ControlInitSendPsnAddr:        init_o.send_psn <= psn_t'(access_i.data);
        ControlInitSendNumbersAddr:    init_o.send_numbers <= access_i.data;
        ControlInitReceivePsnAddr:     init_o.receive_psn <= psn_t'(access_i.data);
        ControlInitReceiveNumbersAddr: init_o.receive_numbers <= access_i.data;
        ControlInitReceiveWindowAddr:  init_o.receive_window <= access_i.data;
        default: ;
      endcase
    end

    if (rst_i) begin
      state_q <= Idle;
      epoch_o <= '0;
      init_o.hold <= '0;
      init_o.send <= '0;
      init_o.receive <= '0;
      init_o.cq <= '0;
    end
  end

  logic unused;
  assign unused = ^{
      access_i.write, operation_q.busy, operation_q.reserved21, operation_q.kick,
      operation_q.reserved10, operation_q.index
  };
endmodule
