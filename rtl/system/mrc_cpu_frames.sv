// The CPU's two buffers. Received frames stand in a ring, each after a word with its length in
// bytes; one that is faulty or does not fit leaves nothing. The other holds one frame to send.
module mrc_cpu_frames import mrc_system_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,

  input  frame_word_t rx_i,  // Frames are at least two cycles apart.
  input  logic        rx_good_i,
  input  logic        rx_valid_i,
  output logic        rx_fits_o,  // With the last word.

  output frame_word_t tx_o,
  output logic        tx_valid_o,
  input  logic        tx_ready_i,

  input  cpu_index_t  index_i,
  output logic [31:0] read_data_o,  // Of the ring, a cycle later.
  input  logic [31:0] write_data_i,
  input  logic        write_i,      // To the frame to send.
  input  cpu_index_t  head_i,       // The ring is free up to here.
  output cpu_index_t  tail_o,
  input  logic        send_i,       // write_data_i is the index of the last byte.
  output logic        sending_o
);
  // ---- Receive ----

  cpu_index_t write_q, words_q;
  logic [1:0] odd_bytes_q;
  logic overflowed_q, keeping_q, dropping_q;

  // The word after a frame must be free too, or a full ring would look empty.
  assign rx_fits_o = !overflowed_q && write_q != head_i && write_q + 1'b1 != head_i;

  mrc_ram #(.Depth(CpuBufferWords)) u_ring (
    .clk_i, .write_i(keeping_q || rx_valid_i && rx_fits_o),
    .write_addr_i(keeping_q ? tail_o : write_q),
    .write_data_i({rx_i.data[31:16], keeping_q ? 16'({words_q, odd_bytes_q}) : rx_i.data[15:0]}),
    .read_i(1'b1), .read_addr_i(index_i), .read_data_o
  );

  always_ff @(posedge clk_i) begin
    keeping_q  <= rx_valid_i && rx_i.last && rx_good_i && rx_fits_o;
    dropping_q <= rx_valid_i && rx_i.last && !(rx_good_i && rx_fits_o);
    if (rx_valid_i) begin
      write_q      <= write_q + 1'b1;
      words_q      <= words_q + cpu_index_t'(rx_i.keep[3]);
      odd_bytes_q  <= 2'd1 + 2'(rx_i.keep[1]) + 2'(rx_i.keep[2]) + 2'(rx_i.keep[3]);
      overflowed_q <= !rx_fits_o;
    end
    if (keeping_q) begin
      tail_o <= write_q;
      write_q <= write_q + 1'b1;
    end
    if (dropping_q) write_q <= tail_o + 1'b1;
    if (keeping_q || dropping_q) begin
      words_q <= '0;
      overflowed_q <= '0;
    end
    if (rst_i) begin
      tail_o <= '0;
      keeping_q <= 1'b0;
      dropping_q <= 1'b1;
    end
  end

  // ---- Send ----

  cpu_length_t last_byte_q;
  cpu_index_t read_q;
  logic [31:0] tx_data;
  logic reading_q, last_q, advance;

  assign advance = !tx_valid_o || tx_ready_i;
  assign sending_o = reading_q || tx_valid_o;
  assign tx_o = '{data: tx_data, last: last_q,
                  keep: {&last_byte_q[1:0], last_byte_q[1], |last_byte_q[1:0]}};

  mrc_ram #(.Depth(CpuBufferWords)) u_frame (
    .clk_i, .write_i, .write_addr_i(index_i), .write_data_i,
    .read_i(advance), .read_addr_i(read_q), .read_data_o(tx_data)
  );

  always_ff @(posedge clk_i) begin
    if (advance) begin
      tx_valid_o <= reading_q;
      last_q     <= read_q == cpu_index_t'(last_byte_q >> 2);
      read_q     <= read_q + 1'b1;
      if (read_q == cpu_index_t'(last_byte_q >> 2)) reading_q <= 1'b0;
    end
    if (!reading_q) read_q <= '0;
    if (send_i && !sending_o) begin
      last_byte_q <= cpu_length_t'(write_data_i);
      reading_q <= 1'b1;
    end
    if (rst_i) begin
      reading_q <= '0;
      tx_valid_o <= '0;
    end
  end
endmodule
