// A gigabit port's frame counters. They share one adder, and one read port with the bus.
module mrc_port_counters import mrc_ethernet_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,

  input  frame_counter_e rx_counter_i,  // Each kind of event is at least three cycles apart.
  input  logic           rx_event_i,
  input  logic           tx_event_i,

  input  logic           read_i,
  input  logic [2:0]     counter_i,
  output logic [31:0]    count_o  // A cycle later.
);
  (* ram_style = "distributed" *) logic [31:0] counters[8];
  logic [2:0] counter, counter_q, rx_counter_q;
  logic [3:0] cleared_q;
  logic rx_pending_q, tx_pending_q, counting_q, free;

  assign free = !read_i && cleared_q[3];
  assign counter = read_i ? counter_i : rx_pending_q ? rx_counter_q : TxFrames;

  always_ff @(posedge clk_i) begin
    if (counting_q) counters[counter_q] <= count_o + 1'b1;
    count_o    <= counters[counter];
    counter_q  <= counter;
    // Never twice running, or the second would miss the first's write.
    counting_q <= free && !counting_q && (rx_pending_q || tx_pending_q);
    if (free && !counting_q) begin
      rx_pending_q <= 1'b0;
      tx_pending_q <= rx_pending_q && tx_pending_q;
    end
    if (rx_event_i) begin
      rx_pending_q <= 1'b1;
      rx_counter_q <= rx_counter_i;
    end
    if (tx_event_i) tx_pending_q <= 1'b1;

    if (!cleared_q[3]) begin
      count_o <= 32'hFFFF_FFFF;
      counter_q <= cleared_q[2:0];
      counting_q <= 1'b1;
      cleared_q <= cleared_q + 1'b1;
    end
    if (rst_i) begin
      cleared_q <= '0;
      rx_pending_q <= '0;
      tx_pending_q <= '0;
    end
  end
endmodule
