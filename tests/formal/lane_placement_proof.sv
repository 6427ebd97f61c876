`include "proof.svh"

// One payload of any address, length and place in the buffer is written or discarded, again and
// again. What enters the AW and W queues must be exactly its bursts and bytes. Each byte of the
// buffer holds the low bits of its own position.
module lane_placement_proof (
  input logic clk_i,
  input logic job_write_i, job_valid_i, ticket_ready_i, awready_i, wready_i
);
  localparam int unsigned Bytes = 4, Latency = 3;
  typedef logic [Bytes-1:0][7:0] word_t;
  typedef logic [11:0] beat_t;

  `RESET_FIRST
  `ANY_CONSTANT(logic [12:0], address)
  `ANY_CONSTANT(logic [11:0], last_byte)
  `ANY_CONSTANT(logic [1:0], offset)

  function automatic word_t buffered(logic [1:0] at);
    for (int i = 0; i < Bytes; i++) buffered[i] = 8'({at, 2'(i)});
  endfunction

  word_t read_data_q;
  logic [1:0] pointer;
  logic read;

  mrc_rx_dma #(.Bytes(Bytes), .AddrWidth(16), .PointerWidth(2)) dut (
    .*, .job_addr_i(16'(address)), .job_offset_i(offset), .job_last_byte_i(last_byte),
    .job_buffered_i(1'b1), .job_end_i('0), .job_ready_o(),
    .read_pointer_o(pointer), .read_o(read), .read_data_i(read_data_q),
    .ticket_burst_o(), .ticket_last_o(), .ticket_valid_o(),
    .awaddr_o(), .awlen_o(), .awvalid_o(), .wdata_o(), .wstrb_o(), .wlast_o(), .wvalid_o()
  );

  typedef struct packed {logic valid, last; logic [Bytes-1:0] strobes; word_t data;} expected_t;

  expected_t expected;
  expected_t [Latency:1] expected_q;
  logic [13:0] last_address;
  beat_t first, last, next_q, left;
  logic starts_burst;

  assign last_address = 14'(address) + 14'(last_byte);
  assign {first, last} = {beat_t'(address[12:2]), last_address[13:2]};
  assign left = last - next_q;
  assign starts_burst = next_q == first || next_q[7:0] == '0;

  always_comb begin
    expected = '{valid: dut.beat, last: next_q == last || next_q[7:0] == '1, default: '0};
    for (int i = 0; i < Bytes; i++) begin
      if ((next_q != first || i >= address[1:0]) &&
          (next_q != last || i <= last_address[1:0])) begin
        expected.strobes[i] = 1'b1;
        expected.data[i][3:0] = {next_q[1:0], 2'(i)} - address[3:0] + 4'(offset);
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (read) read_data_q <= buffered(pointer);
    if (dut.beat) next_q <= next_q == last ? first : next_q + 1'b1;
    expected_q <= {expected_q[Latency-1:1], expected};
    if (rst_i) {next_q, expected_q} <= {first, {Latency{expected_t'(0)}}};
  end

  `CLAIM(OneAddressForEachBurst, 1'b1,
         (dut.u_aw.in_valid_i && dut.u_aw.in_ready_o) == (dut.beat && starts_burst))
  `CLAIM(BurstsTileThePayload, dut.u_aw.in_valid_i, dut.aw_in.addr == 14'(next_q) &&
         dut.aw_in.len == (next_q[11:8] == last[11:8] ? left[7:0] : ~next_q[7:0]))
  `CLAIM(OneEntryForEachBeat, 1'b1, dut.u_w.push_i == expected_q[Latency].valid)
  `CLAIM(LastEndsEachBurst, dut.u_w.push_i, dut.w_q.last == expected_q[Latency].last)
  `CLAIM(StrobesOnlyThePayload, dut.u_w.push_i, dut.w_q.strb == expected_q[Latency].strobes)
  `CLAIM(CarriesItsBytes, dut.u_w.push_i, dut.w_q.data == expected_q[Latency].data)

  logic writing, primed;
  assign writing = dut.busy_q && dut.write_q;
  assign primed = address[1:0] < offset && !dut.priming_q;

  `CLAIM(WritesAllOrNothing, !writing, next_q == first)

  `COVER(EndsInASecondBurst, dut.beat && next_q == last && last[11:8] != first[11:8] &&
                             expected.strobes != '1 && last_byte > 12'd8)

  `LEMMA(KnowsTheJob, dut.busy_q, dut.buffered_q && dut.end_q == '0 &&
         dut.shift_q == address[1:0] - offset && dut.last_byte_q == last_address[1:0])
  `LEMMA(KeepsItsPlace, writing, first <= next_q && next_q <= last && dut.addr_q == 14'(next_q) &&
         12'(dut.left_q) == left && dut.starting_q == starts_burst &&
         dut.first_byte_q == (next_q == first ? address[1:0] : '0) &&
         (!dut.priming_q || (next_q == first && address[1:0] < offset)))
  `LEMMA(ReadsInStep, 1'b1, pointer == (writing ? next_q[1:0] - first[1:0] + 2'(primed) : 2'd0))
  `LEMMA(KeepsThePreviousBeat, writing && (next_q != first || primed),
         (dut.read_q ? read_data_q : dut.current_q) == buffered(pointer - 1'b1))
endmodule
