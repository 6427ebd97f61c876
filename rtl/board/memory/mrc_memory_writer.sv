`include "mrc_assert.svh"

// The AXI4 write channels of several masters, into one RAM port. Masters take turns by the burst,
// which goes a beat a cycle. Every output is a register.
module mrc_memory_writer import mrc_board_pkg::*; #(
  parameter int unsigned Masters = 3,
  parameter int unsigned Bytes   = 32768,
  localparam int unsigned AddrWidth = $clog2(Bytes / 4)
) (
  input  logic                 clk_i,
  input  logic                 rst_i,

  input  logic [31:0]          address_i[Masters],
  input  logic [Masters-1:0]   address_valid_i,
  output logic [Masters-1:0]   address_ready_o,
  input  memory_w_t            beat_i[Masters],
  input  logic [Masters-1:0]   beat_valid_i,
  output logic [Masters-1:0]   beat_ready_o,
  output logic [Masters-1:0]   response_failed_o,
  output logic [Masters-1:0]   response_valid_o,
  input  logic [Masters-1:0]   response_ready_i,

  output logic [3:0]           ram_strobes_o,
  output logic [AddrWidth-1:0] ram_addr_o,
  output logic [31:0]          ram_data_o,
  output pattern_write_t       pattern_o
);
  typedef logic [$clog2(Masters)-1:0] master_t;
  typedef enum logic [1:0] {Seek, Check, Move} state_e;

  state_e state_q;
  master_t turn_q;
  logic [19:0] page_q;  // A burst stays in one page of 4 KiB, so one check covers it.
  logic [9:0] word_q;
  logic in_ram_q, in_pattern_q, found, moves;
  memory_w_t beat;

  assign beat  = beat_i[turn_q];
  assign found = address_valid_i[turn_q] && !response_valid_o[turn_q];
  assign moves = (beat_valid_i & beat_ready_o) != '0;
  assign ram_addr_o = AddrWidth'(pattern_o.index);
  assign ram_data_o = pattern_o.data;

  always_ff @(posedge clk_i) begin
    address_ready_o  <= '0;
    response_valid_o <= response_valid_o & ~response_ready_i;
    ram_strobes_o    <= moves && in_ram_q ? beat.strb : '0;
    pattern_o        <= '{strobes: moves && in_pattern_q ? beat.strb : '0,
                          index: {page_q[17:0], word_q}, data: beat.data};

    if (state_q == Seek ? !found : moves && beat.last) begin
      turn_q <= turn_q == master_t'(Masters - 1) ? '0 : turn_q + 1'b1;
    end
    unique case (state_q)
      Seek: begin
        page_q <= address_i[turn_q][31:12];
        word_q <= address_i[turn_q][11:2];
        address_ready_o[turn_q] <= found;
        if (found) state_q <= Check;
      end
      Check: begin
        in_ram_q <= page_q < 20'(Bytes / 4096);
        in_pattern_q <= in_pattern(page_q[19:18]);
        beat_ready_o[turn_q] <= 1'b1;
        state_q <= Move;
      end
      default: begin
        response_failed_o[turn_q] <= !in_ram_q && !in_pattern_q;
        if (moves) word_q <= word_q + 1'b1;
        if (moves && beat.last) begin
          beat_ready_o <= '0;
          response_valid_o[turn_q] <= 1'b1;
          state_q <= Seek;
        end
      end
    endcase
    if (rst_i) begin
      state_q <= Seek;
      turn_q <= '0;
      address_ready_o <= '0;
      beat_ready_o <= '0;
      response_valid_o <= '0;
      ram_strobes_o <= '0;
      pattern_o.strobes <= '0;
    end
  end

  `MRC_ASSERT_IF(BurstStaysInItsPage, moves && word_q == '1, beat.last)
endmodule
