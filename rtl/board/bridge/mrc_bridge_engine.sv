`include "mrc_assert.svh"

// Carries out the requests that come over the UART, once their CRC has passed, and replies.
//
// A request with the sequence number of the one before it is a retry. It gets the same reply and
// has no effect, except that memory is read afresh. See docs/reference/board-design.md.
module mrc_bridge_engine #(
  parameter int unsigned MemoryBytes = 32768
) (
  input  logic        clk_i,
  input  logic        rst_i,

  input  logic [7:0]  request_i,
  input  logic        request_valid_i,
  input  logic [6:0]  request_index_i,
  input  logic        request_good_i,
  output logic        listen_o,

  output logic [7:0]  reply_o,
  output logic        reply_last_o,
  output logic        reply_valid_o,
  input  logic        reply_ready_i,

  // One access at a time. A start is a pulse, and the rest is held until done_i.
  output logic        memory_start_o,
  output logic        register_start_o,
  output logic        write_o,
  output logic [23:0] address_o,
  output logic [31:0] data_o,
  output logic [3:0]  strobes_o,
  input  logic        done_i,
  input  logic        failed_i,
  input  logic [31:0] data_i,

  output logic        reset_o  // A pulse.
);
  if (MemoryBytes > 2 ** 23) begin : gen_too_large
    $error("A request cannot address that much memory");
  end

  localparam logic [7:0] Version = 1;
  localparam int unsigned HeaderBytes = 6, FramingBytes = HeaderBytes + 4;

  typedef enum logic [7:0] {
    Hello, Reset, ReadMemory, WriteMemory, ReadRegister, WriteRegister
  } opcode_e;
  typedef enum logic [1:0] {Ok, BusError, BadRequest, NotGreeted} status_e;
  typedef enum logic [3:0] {
    Listen, Decide, SendSequence, SendOpcode, Load, Access, SendData, Step, SendStatus
  } state_e;

  state_e state_q;
  status_e status_q;
  logic [7:0] sequence_q, previous_q, opcode_q, left_q;
  logic greeted_q, retry_q, first_q;

  // ---- The header, decoded while the CRC is still arriving ----

  logic hello_q, reset_q, memory_q, register_q, well_formed_q, one_word;
  logic [8:0] length_q;

  assign one_word = left_q == 8'd3 && address_o[1:0] == '0 && address_o[23:21] == '0;

  always_ff @(posedge clk_i) begin
    hello_q    <= opcode_q == Hello;
    reset_q    <= opcode_q == Reset;
    memory_q   <= opcode_q == ReadMemory || opcode_q == WriteMemory;
    register_q <= opcode_q == ReadRegister || opcode_q == WriteRegister;
    write_o    <= opcode_q == WriteMemory || opcode_q == WriteRegister;
    length_q   <= write_o ? 9'(left_q) + 9'(FramingBytes + 1) : 9'(FramingBytes);
    well_formed_q <= 9'(request_index_i) == length_q &&
                     (memory_q || (one_word && (register_q || hello_q || reset_q)));
  end

  (* ram_style = "distributed" *) logic [7:0] frame[128];
  logic [6:0] pointer_q;
  logic [7:0] payload_q;

  always_ff @(posedge clk_i) begin
    if (request_valid_i && listen_o) frame[request_index_i] <= request_i;
    payload_q <= frame[pointer_q];
  end

  // ---- One byte at a time, with an access for each word ----

  logic [1:0] lane;
  logic last, repeats, accesses, has_bytes_q;

  assign lane = address_o[1:0];
  assign last = left_q == '0;
  assign repeats = greeted_q && !hello_q && sequence_q == previous_q;
  assign accesses = status_q == Ok && !hello_q && !retry_q &&
                    (write_o ? lane == '1 || last : lane == '0 || first_q);

  assign listen_o = state_q == Listen;
  assign reply_valid_o = state_q inside {SendSequence, SendOpcode, SendData, SendStatus};
  assign reply_last_o = state_q == SendStatus;

  always_comb begin
    unique case (state_q)
      SendSequence: reply_o = sequence_q;
      SendOpcode:   reply_o = opcode_q;
      SendData:     reply_o = data_o[8*lane+:8];
      default:      reply_o = 8'(status_q);
    endcase
  end

  always_ff @(posedge clk_i) begin
    memory_start_o <= '0;
    register_start_o <= '0;
    reset_o <= '0;
    unique case (state_q)
      Listen: begin
        if (request_valid_i && request_index_i < 7'(HeaderBytes)) begin
          {address_o, left_q, opcode_q, sequence_q} <= {request_i, address_o, left_q, opcode_q};
        end
        if (request_good_i) state_q <= Decide;
      end
      Decide: begin
        if (!well_formed_q) status_q <= BadRequest;
        else if (!greeted_q && !hello_q) status_q <= NotGreeted;
        else if (!repeats || (memory_q && !write_o)) status_q <= Ok;
        if (hello_q && well_formed_q) begin
          greeted_q <= 1'b1;
          data_o <= {24'(MemoryBytes), Version};
        end
        reset_o     <= reset_q && well_formed_q && greeted_q && !repeats;
        has_bytes_q <= well_formed_q && (greeted_q || hello_q) && !reset_q;
        retry_q     <= repeats && (write_o || !memory_q);
        previous_q  <= sequence_q;
        pointer_q <= 7'(HeaderBytes);
        strobes_o <= 4'b0;
        first_q <= 1'b1;
        state_q <= SendSequence;
      end
      SendSequence: if (reply_ready_i) state_q <= SendOpcode;
      SendOpcode: if (reply_ready_i) state_q <= has_bytes_q ? Load : SendStatus;
      Load: begin
        for (int b = 0; b < 4; b++) begin
          if (write_o && lane == 2'(b)) begin
            strobes_o[b] <= 1'b1;
            data_o[8*b+:8] <= payload_q;
          end
        end
        pointer_q <= pointer_q + 1'b1;
        memory_start_o <= accesses ? memory_q : '0;
        register_start_o <= accesses ? register_q : '0;
        state_q <= accesses ? Access : write_o ? Step : SendData;
      end
      Access: if (done_i) begin
        data_o <= data_i;
        strobes_o <= 4'b0;
        if (failed_i) status_q <= BusError;
        state_q <= write_o ? Step : SendData;
      end
      SendData: if (reply_ready_i) state_q <= Step;
      Step: begin
        address_o <= address_o + 1'b1;
        left_q <= left_q - 1'b1;
        first_q <= 1'b0;
        state_q <= last ? SendStatus : Load;
      end
      default: if (reply_ready_i) state_q <= Listen;
    endcase
    if (rst_i) begin
      state_q <= Listen;
      greeted_q <= '0;
      memory_start_o <= '0;
      register_start_o <= '0;
      reset_o <= '0;
    end
  end

  `MRC_ASSERT_IF(DoneOnlyWhenAsked, done_i, state_q == Access)
  `MRC_ASSERT_HELD(ReplyHeld, reply_valid_o, reply_ready_i, reply_o)
endmodule
