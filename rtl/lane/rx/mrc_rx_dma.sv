// Moves each placed payload from the buffer to its address, a beat a cycle, and skips the others.
//
// Bursts end at multiples of 4 KiB or of 256 beats, whichever is less. A burst's data is on its way
// as soon as its address is queued, so neither channel waits for the other's handshake.
module mrc_rx_dma #(
  parameter int unsigned Bytes        = 64,
  parameter int unsigned AddrWidth    = 48,
  parameter int unsigned PointerWidth = 10,
  localparam int unsigned OffsetWidth = $clog2(Bytes)
) (
  input  logic                    clk_i,
  input  logic                    rst_i,

  // One job for each held packet.
  input  logic                    job_write_i,      // Otherwise only its beats are freed.
  input  logic [AddrWidth-1:0]    job_addr_i,
  input  logic [OffsetWidth-1:0]  job_offset_i,     // Of the payload in its first buffered beat.
  input  logic [11:0]             job_last_byte_i,  // The length less one.
  input  logic                    job_buffered_i,   // It has beats, and job_end_i follows them.
  input  logic [PointerWidth-1:0] job_end_i,
  input  logic                    job_valid_i,
  output logic                    job_ready_o,

  output logic [PointerWidth-1:0] read_pointer_o,
  output logic                    read_o,
  input  logic [8*Bytes-1:0]      read_data_i,

  // One ticket for each burst, and one for each job that has none. Valid waits for ready.
  output logic                    ticket_burst_o,
  output logic                    ticket_last_o,  // Of its job.
  output logic                    ticket_valid_o,
  input  logic                    ticket_ready_i,

  output logic [AddrWidth-1:0]    awaddr_o,
  output logic [7:0]              awlen_o,
  output logic                    awvalid_o,
  input  logic                    awready_i,
  output logic [8*Bytes-1:0]      wdata_o,
  output logic [Bytes-1:0]        wstrb_o,
  output logic                    wlast_o,
  output logic                    wvalid_o,
  input  logic                    wready_i
);
  localparam int unsigned Bits = 8 * Bytes;
  localparam int unsigned BurstWidth = Bytes >= 16 ? 12 - OffsetWidth : 8;

  typedef logic [OffsetWidth-1:0] offset_t;
  typedef logic [AddrWidth-OffsetWidth-1:0] beat_addr_t;
  typedef logic [12-OffsetWidth:0] beats_t;

  // ---- Step through the job ----

  logic busy_q, write_q, buffered_q;
  logic priming_q;  // The first beat of memory needs two of the buffer, so one is read ahead.
  logic starting_q;  // The next beat starts a burst.
  beat_addr_t addr_q;
  beats_t left_q;  // After the next one.
  offset_t shift_q, first_byte_q, last_byte_q;
  logic [PointerWidth-1:0] end_q;

  logic [BurstWidth-1:0] to_boundary;
  logic aw_ready, w_room, step, beat, final_beat, final_burst, finish;

  assign to_boundary = ~addr_q[BurstWidth-1:0];
  assign final_beat  = left_q == '0;
  assign final_burst = left_q <= beats_t'(to_boundary);
  assign step        = busy_q && w_room && (!starting_q || aw_ready && ticket_ready_i);
  assign beat        = step && write_q && !priming_q;
  assign finish      = step && (!write_q || !priming_q && final_beat);

  assign job_ready_o    = !busy_q || finish;
  assign read_o         = step && write_q;
  assign ticket_burst_o = write_q;
  assign ticket_last_o  = !write_q || final_burst;
  assign ticket_valid_o = step && starting_q && !(write_q && priming_q);

  always_ff @(posedge clk_i) begin
    if (read_o) begin
      read_pointer_o <= read_pointer_o + 1'b1;
      priming_q      <= 1'b0;
    end
    if (beat) begin
      addr_q       <= addr_q + 1'b1;
      left_q       <= left_q - 1'b1;
      starting_q   <= to_boundary == '0;
      first_byte_q <= '0;
    end
    // The last read may have been of a beat beyond the job, none of whose bytes are strobed.
    if (finish && buffered_q) read_pointer_o <= end_q;

    if (job_ready_o) busy_q <= job_valid_i;
    if (job_ready_o && job_valid_i) begin
      {addr_q, first_byte_q} <= job_addr_i;
      {left_q, last_byte_q}  <= 13'(job_last_byte_i) + 13'(offset_t'(job_addr_i));
      shift_q    <= offset_t'(job_addr_i) - job_offset_i;
      priming_q  <= offset_t'(job_addr_i) < job_offset_i;
      starting_q <= 1'b1;
      write_q    <= job_write_i;
      buffered_q <= job_buffered_i;
      end_q      <= job_end_i;
    end
    if (rst_i) begin
      busy_q <= '0;
      read_pointer_o <= '0;
    end
  end

  typedef struct packed {
    beat_addr_t            addr;
    logic [BurstWidth-1:0] len;
  } aw_t;

  localparam int unsigned AwDepth = Bytes > 8 ? 8 : 1;

  aw_t aw_in, aw;
  logic [$clog2(AwDepth):0] unused_aw_count;

  assign aw_in = '{addr: addr_q, len: final_burst ? BurstWidth'(left_q) : to_boundary};

  mrc_fifo #(.data_t(aw_t), .Depth(AwDepth)) u_aw (
    .clk_i, .rst_i,
    .in_i(aw_in), .in_valid_i(beat && starting_q), .in_ready_o(aw_ready),
    .out_o(aw), .out_valid_o(awvalid_o), .out_ready_i(awready_i),
    .count_o(unused_aw_count)
  );

  assign awaddr_o = {aw.addr, offset_t'(0)};
  assign awlen_o  = 8'(aw.len);

  // ---- Read, then join each beat with the one before it ----

  typedef struct packed {
    offset_t shift;
    offset_t first_byte;
    offset_t last_byte;
    logic    last;
  } shape_t;

  typedef struct packed {
    logic             last;
    logic [Bytes-1:0] strb;
    logic [Bits-1:0]  data;
  } w_t;

  shape_t read_shape_q;
  logic [Bits-1:0] current_q, previous_q;
  logic [Bytes-1:0] strobes_q;
  offset_t pair_shift_q;
  w_t w_q, w;
  logic read_q, read_beat_q, pair_beat_q, pair_last_q, w_valid_q;

  always_ff @(posedge clk_i) begin
    read_q <= read_o;
    read_beat_q <= beat;
    pair_beat_q <= read_beat_q;
    w_valid_q <= pair_beat_q;
    if (beat) begin
      read_shape_q <= '{shift: shift_q, first_byte: first_byte_q,
                        last_byte: final_beat ? last_byte_q : '1,
                        last: final_beat || to_boundary == '0};
    end
    if (read_q) begin
      previous_q   <= current_q;
      current_q    <= read_data_i;
      pair_shift_q <= read_shape_q.shift;
      pair_last_q  <= read_shape_q.last;
      strobes_q    <= ({Bytes{1'b1}} << read_shape_q.first_byte) &
                      ({Bytes{1'b1}} >> offset_t'(~read_shape_q.last_byte));
    end
    if (rst_i) begin
      read_q <= '0;
      read_beat_q <= '0;
      pair_beat_q <= '0;
      w_valid_q <= '0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (pair_beat_q) begin : align
      logic [2*Bits-1:0] pair;
      logic [Bits-1:0] data;
      // The longest shift goes first, which leaves the others less to move.
      pair = {current_q, previous_q};
      for (int s = OffsetWidth - 1; s >= 0; s--) if (pair_shift_q[s]) pair <<= 8 << s;
      data = pair[Bits+:Bits];
      // The bytes around a payload are headers, or other packets, and must not show on the bus.
      if (strobes_q != '1) for (int b = 0; b < Bytes; b++) if (!strobes_q[b]) data[8*b+:8] = '0;
      w_q <= '{last: pair_last_q, strb: strobes_q, data: data};
    end
  end

  logic unused_w_empty;

  mrc_credit_fifo #(.data_t(w_t), .Depth(16), .Slack(5)) u_w (
    .clk_i, .rst_i,
    .in_i(w_q), .push_i(w_valid_q), .room_o(w_room),
    .out_o(w), .out_valid_o(wvalid_o), .out_ready_i(wready_i),
    .empty_o(unused_w_empty)
  );

  assign wdata_o = w.data;
  assign wstrb_o = w.strb;
  assign wlast_o = w.last;
endmodule
