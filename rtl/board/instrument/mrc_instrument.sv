`include "mrc_assert.svh"

// What makes a board a test instrument: the pattern's checker, access to the PHYs, meters for their
// clocks, and a mailbox through which the PC asks firmware to use them.
// abi/include/mrc/layout/instrument.hpp describes the registers.
//
// The processor and the bridge each make one access at a time, and the bridge goes first. An
// access takes five cycles, or longer if it reads the shared memory. Every output is a register.
module mrc_instrument import mrc_system_pkg::*, mrc_ethernet_pkg::*, mrc_board_pkg::*; #(
  parameter int unsigned Ports = 1
) (
  input  logic             clk_i,
  input  logic             rst_i,

  input  word_access_t     cpu_access_i,
  input  logic             cpu_start_i,
  output logic             cpu_done_o,
  input  word_access_t     bridge_access_i,
  input  logic             bridge_start_i,
  output logic             bridge_done_o,
  output logic [31:0]      data_o,
  output logic             interrupt_o,

  output memory_request_t  memory_request_o,  // Reads of one beat.
  input  memory_response_t memory_response_i,
  input  pattern_write_t   pattern_i,

  output phy_command_t     phy_command_o[Ports],
  input  phy_report_t      phy_report_i [Ports],
  input  logic             tx_clk_i,
  input  logic             rx_clk_i[Ports]
);
  localparam int unsigned MailboxWords = 32, RegistersBit = 7, WindowBit = 18;

  // Each port has a word from Phys, and one from RxClocks.
  typedef enum logic [3:0] {
    Request, Bytes, WrongBytes, FirstIndex, FirstDifference, TxClock, Phys = 8, RxClocks = 12
  } register_e;
  typedef enum logic [2:0] {Idle, Copy, Act, Answer, Fetch} state_e;

  // ---- Take an access ----

  state_e state_q;
  logic [WindowBit:2] address_q;
  logic [31:0] written_q;
  logic [3:0] register;
  logic cpu_waits_q, bridge_waits_q, for_bridge_q, write_q, fetching_q, in_window, ends;
  logic writes_mailbox, writes_register;
  word_access_t access;

  assign access = for_bridge_q ? bridge_access_i : cpu_access_i;
  assign register = address_q[5:2];
  assign in_window = address_q[WindowBit];
  assign ends = state_q == Answer || memory_response_i.read.r_valid;
  assign writes_mailbox = write_q && !address_q[RegistersBit];
  assign writes_register = write_q && address_q[RegistersBit];

  always_ff @(posedge clk_i) begin
    if (cpu_start_i) cpu_waits_q <= 1'b1;
    if (bridge_start_i) bridge_waits_q <= 1'b1;
    address_q <= access.address[WindowBit:2];
    written_q <= access.data;
    write_q   <= state_q == Copy && access.write && !access.address[WindowBit];
    if (memory_response_i.read.ar_ready) fetching_q <= 1'b0;

    unique case (state_q)
      Idle: begin
        for_bridge_q <= bridge_waits_q;
        if (cpu_waits_q || bridge_waits_q) state_q <= Copy;
      end
      Copy: begin
        if (for_bridge_q) bridge_waits_q <= 1'b0;
        else cpu_waits_q <= 1'b0;
        state_q <= Act;
      end
      Act: begin
        fetching_q <= in_window;
        state_q <= in_window ? Fetch : Answer;
      end
      default: if (ends) state_q <= Idle;
    endcase
    cpu_done_o    <= ends && !for_bridge_q;
    bridge_done_o <= ends && for_bridge_q;

    if (rst_i) begin
      state_q <= Idle;
      cpu_waits_q <= '0;
      bridge_waits_q <= '0;
      write_q <= '0;
      fetching_q <= '0;
      cpu_done_o <= '0;
      bridge_done_o <= '0;
    end
  end

  assign memory_request_o = '{
      read: '{ar_valid: fetching_q, ar: '{addr: 32'({address_q[WindowBit-1:2], 2'b0}), len: '0},
              r_ready: 1'b1},
      write: '0
  };

  // ---- What the registers reach ----

  logic [31:0] bytes, wrong_bytes, first_difference, phy_words[Ports];
  logic [11:0] tx_count, rx_counts[Ports];
  logic [Ports-1:0] phy_interrupts;
  logic [3:0] request_q;
  logic clear_q;
  pattern_index_t first_index;

  mrc_pattern_checker u_checker (
    .clk_i, .clear_i(clear_q), .write_i(pattern_i), .bytes_o(bytes), .wrong_bytes_o(wrong_bytes),
    .first_index_o(first_index), .first_difference_o(first_difference)
  );

  mrc_clock_meter u_tx_clock (.clk_i, .rst_i, .far_clk_i(tx_clk_i), .count_o(tx_count));

  for (genvar p = 0; p < Ports; p++) begin : gen_port
    mrc_clock_meter u_rx_clock (.clk_i, .rst_i, .far_clk_i(rx_clk_i[p]), .count_o(rx_counts[p]));

    mrc_phy_registers u_phy (
      .clk_i, .rst_i, .write_i(writes_register && register == 4'(Phys) + 4'(p)),
      .data_i(written_q), .data_o(phy_words[p]), .interrupt_o(phy_interrupts[p]),
      .command_o(phy_command_o[p]), .report_i(phy_report_i[p])
    );
  end

  always_ff @(posedge clk_i) begin
    if (writes_register && register == Request) request_q <= written_q[3:0];
    clear_q     <= rst_i || writes_register && register == Bytes;
    interrupt_o <= request_q != '0 || phy_interrupts != '0;
    if (rst_i) request_q <= '0;
  end

  // ---- Answer ----

  (* ram_style = "distributed" *) logic [31:0] mail[MailboxWords];
  logic [31:0] mail_q, register_d, register_q;

  always_comb begin
    unique case (register)
      Request:         register_d = 32'(request_q);
      Bytes:           register_d = bytes;
      WrongBytes:      register_d = wrong_bytes;
      FirstIndex:      register_d = 32'(first_index);
      FirstDifference: register_d = first_difference;
      TxClock:         register_d = 32'(tx_count);
      default:         register_d = '0;
    endcase
    for (int p = 0; p < Ports; p++) begin
      if (register == 4'(Phys) + 4'(p)) register_d = phy_words[p];
      if (register == 4'(RxClocks) + 4'(p)) register_d = 32'(rx_counts[p]);
    end
  end

  always_ff @(posedge clk_i) begin
    if (writes_mailbox) mail[address_q[RegistersBit-1:2]] <= written_q;
    mail_q     <= mail[address_q[RegistersBit-1:2]];
    register_q <= register_d;
    data_o <= in_window ? memory_response_i.read.r.data :
              address_q[RegistersBit] ? register_q : mail_q;
  end

  // A read beyond the memory gives noise.
  logic unused;
  assign unused = ^{access.address[19], access.address[1:0], memory_response_i.write,
                    memory_response_i.read.r.resp, memory_response_i.read.r.last};

  `MRC_ASSERT_IF(ReadOnlyWhenAsked, memory_response_i.read.r_valid, state_q == Fetch)
endmodule
