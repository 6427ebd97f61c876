// One 100G port of a card: a MAC's two streams on one side, each on its own clock, and a lane of
// mrc_nic and the CPU's bus on the other.
//
//   MAC -> mac_receiver -> crossing -> slow_receiver -> NIC, or the CPU's ring
//   MAC <- mac_sender   <- crossing <- slow_sender   <- NIC, and the CPU's frame
module mrc_card_port import mrc_system_pkg::*, mrc_card_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,  // Synchronous, for at least 16 cycles.
  input  logic        tick_i,

  input  logic        mac_link_up_i,
  input  logic        mac_tx_clk_i,
  input  logic        mac_tx_rst_i,
  output beat_data_t  mac_tx_tdata_o,
  output beat_keep_t  mac_tx_tkeep_o,
  output logic        mac_tx_tlast_o,
  output logic        mac_tx_tuser_o,
  output logic        mac_tx_tvalid_o,
  input  logic        mac_tx_tready_i,
  input  logic        mac_rx_clk_i,
  input  logic        mac_rx_rst_i,
  input  beat_data_t  mac_rx_tdata_i,
  input  beat_keep_t  mac_rx_tkeep_i,
  input  logic        mac_rx_tlast_i,
  input  logic        mac_rx_tuser_i,
  input  logic        mac_rx_tvalid_i,

  output logic        link_up_o,
  input  beat_data_t  tx_tdata_i,
  input  beat_keep_t  tx_tkeep_i,
  input  logic        tx_tlast_i,
  input  logic        tx_tvalid_i,
  output logic        tx_tready_o,
  output beat_data_t  rx_tdata_o,
  output beat_keep_t  rx_tkeep_o,
  output logic        rx_tlast_o,
  output logic        rx_tuser_o,
  output logic        rx_tvalid_o,

  // As for mrc_port_registers.
  input  logic [11:2] bus_addr_i,
  input  logic        bus_read_i,
  input  logic        bus_write_i,
  input  logic [31:0] bus_wdata_i,
  output logic [31:0] bus_rdata_o,
  output logic        bus_done_o,
  output logic        interrupt_o
);
  // A frame may begin while fewer beats than this wait to be sent. They keep the wire busy while
  // the longest frame comes in behind them, and any more would only delay control frames.
  localparam int unsigned SendAhead = 72;

  // ---- Receive ----

  frame_beat_t received, crossed_in, for_nic;
  frame_word_t for_cpu;
  receive_counts_t mac_rx_counts, rx_counts;
  logic rx_rst, rx_core_rst, rx_push, rx_discard, rx_room, crossed_in_valid;
  logic cpu_rx_valid, cpu_rx_good, cpu_rx_fits, cpu_refused;

  mrc_mac_reset u_rx_reset (
    .clk_i, .rst_i, .near_rst_o(rx_core_rst), .far_clk_i(mac_rx_clk_i), .far_rst_o(rx_rst)
  );

  mrc_mac_receiver u_mac_receiver (
    .clk_i(mac_rx_clk_i), .rst_i(rx_rst), .mac_rst_i(mac_rx_rst_i), .link_up_i(mac_link_up_i),
    .tdata_i(mac_rx_tdata_i), .tkeep_i(mac_rx_tkeep_i), .tlast_i(mac_rx_tlast_i),
    .tuser_i(mac_rx_tuser_i), .tvalid_i(mac_rx_tvalid_i),
    .beat_o(received), .push_o(rx_push), .discard_o(rx_discard), .room_i(rx_room),
    .counts_o(mac_rx_counts)
  );

  mrc_frame_crossing u_rx_crossing (
    .in_clk_i(mac_rx_clk_i), .in_rst_i(rx_rst),
    .in_i(received), .in_push_i(rx_push), .in_discard_i(rx_discard), .in_room_o(rx_room),
    .out_clk_i(clk_i), .out_rst_i(rx_core_rst),
    .out_room_i(1'b1), .out_o(crossed_in), .out_valid_o(crossed_in_valid)
  );

  mrc_value_crossing #(.data_t(receive_counts_t)) u_rx_counts (
    .in_clk_i(mac_rx_clk_i), .in_rst_i(rx_rst), .in_i(mac_rx_counts),
    .out_clk_i(clk_i), .out_rst_i(rx_core_rst), .out_o(rx_counts)
  );

  mrc_slow_receiver u_slow_receiver (
    .clk_i, .rst_i(rx_core_rst), .beat_i(crossed_in), .valid_i(crossed_in_valid),
    .nic_o(for_nic), .nic_valid_o(rx_tvalid_o),
    .cpu_o(for_cpu), .cpu_good_o(cpu_rx_good), .cpu_valid_o(cpu_rx_valid), .refused_o(cpu_refused)
  );

  assign rx_tdata_o = for_nic.data;
  assign rx_tkeep_o = keep_of(for_nic.last_byte);
  assign rx_tlast_o = for_nic.last;
  assign rx_tuser_o = for_nic.bad;

  // ---- Send ----

  frame_beat_t merged, crossed_out;
  frame_word_t from_cpu;
  send_counts_t mac_tx_counts, tx_counts;
  logic tx_rst, tx_core_rst, tx_push, tx_room, crossed_out_valid, sender_room;
  logic cpu_tx_valid, cpu_tx_ready;

  mrc_mac_reset u_tx_reset (
    .clk_i, .rst_i, .near_rst_o(tx_core_rst), .far_clk_i(mac_tx_clk_i), .far_rst_o(tx_rst)
  );

  // It stops with the NIC, before the crossing does.
  mrc_slow_sender u_slow_sender (
    .clk_i, .rst_i(rst_i || tx_core_rst),
    .tdata_i(tx_tdata_i), .tkeep_i(tx_tkeep_i), .tlast_i(tx_tlast_i), .tvalid_i(tx_tvalid_i),
    .tready_o(tx_tready_o),
    .cpu_i(from_cpu), .cpu_valid_i(cpu_tx_valid), .cpu_ready_o(cpu_tx_ready),
    .beat_o(merged), .push_o(tx_push), .room_i(tx_room)
  );

  mrc_frame_crossing #(.Limit(SendAhead)) u_tx_crossing (
    .in_clk_i(clk_i), .in_rst_i(tx_core_rst),
    .in_i(merged), .in_push_i(tx_push), .in_discard_i(1'b0), .in_room_o(tx_room),
    .out_clk_i(mac_tx_clk_i), .out_rst_i(tx_rst),
    .out_room_i(sender_room), .out_o(crossed_out), .out_valid_o(crossed_out_valid)
  );

  mrc_mac_sender u_mac_sender (
    .clk_i(mac_tx_clk_i), .rst_i(tx_rst), .mac_rst_i(mac_tx_rst_i), .link_up_i(mac_link_up_i),
    .beat_i(crossed_out), .push_i(crossed_out_valid), .room_o(sender_room),
    .tdata_o(mac_tx_tdata_o), .tkeep_o(mac_tx_tkeep_o), .tlast_o(mac_tx_tlast_o),
    .tuser_o(mac_tx_tuser_o), .tvalid_o(mac_tx_tvalid_o), .tready_i(mac_tx_tready_i),
    .counts_o(mac_tx_counts)
  );

  mrc_value_crossing #(.data_t(send_counts_t)) u_tx_counts (
    .in_clk_i(mac_tx_clk_i), .in_rst_i(tx_rst), .in_i(mac_tx_counts),
    .out_clk_i(clk_i), .out_rst_i(tx_core_rst), .out_o(tx_counts)
  );

  // ---- The link and the counters ----

  typedef enum logic [2:0] {
    RxNic, RxCpu, RxCpuDropped, RxOverflowed, RxCut, TxDropped, Unused, TxSent
  } counter_e;

  frame_count_t nic_frames_q, cpu_frames_q, cpu_drops_q, count_q;
  logic [2:0] counter;
  logic [1:0] cpu_drops;
  logic mac_link_up, mac_tx_rst, mac_rx_rst, running_q, link_q, cpu_ends, cpu_keeps, counter_read;

  mrc_synchroniser #(.Width(3)) u_mac_state (
    .clk_i, .async_i({mac_link_up_i, mac_tx_rst_i, mac_rx_rst_i}),
    .sync_o({mac_link_up, mac_tx_rst, mac_rx_rst})
  );

  assign cpu_ends = cpu_rx_valid && for_cpu.last;
  assign cpu_keeps = cpu_rx_good && cpu_rx_fits;
  assign cpu_drops = 2'(cpu_ends && !cpu_keeps) + 2'(cpu_refused);

  always_ff @(posedge clk_i) begin
    running_q <= !mac_tx_rst && !mac_rx_rst && !tx_core_rst && !rx_core_rst;
    link_q    <= running_q && mac_link_up;

    if (rx_tvalid_o && rx_tlast_o) nic_frames_q <= nic_frames_q + 1'b1;
    if (cpu_ends && cpu_keeps) cpu_frames_q <= cpu_frames_q + 1'b1;
    cpu_drops_q <= cpu_drops_q + frame_count_t'(cpu_drops);
    if (rst_i) begin
      nic_frames_q <= '0;
      cpu_frames_q <= '0;
      cpu_drops_q <= '0;
    end

    if (counter_read) begin
      unique case (counter_e'(counter))
        RxNic: count_q <= nic_frames_q;
        RxCpu: count_q <= cpu_frames_q;
        RxCpuDropped: count_q <= cpu_drops_q;
        RxOverflowed: count_q <= rx_counts.overflowed;
        RxCut: count_q <= rx_counts.cut;
        TxDropped: count_q <= tx_counts.dropped;
        Unused: count_q <= '0;
        TxSent: count_q <= tx_counts.sent;
      endcase
    end
  end

  // ---- The CPU ----

  cpu_index_t index, head, tail;
  logic [31:0] ring_data, write_data;
  logic frame_write, send, sending;

  mrc_cpu_frames u_cpu_frames (
    .clk_i, .rst_i,
    .rx_i(for_cpu), .rx_good_i(cpu_rx_good), .rx_valid_i(cpu_rx_valid), .rx_fits_o(cpu_rx_fits),
    .tx_o(from_cpu), .tx_valid_o(cpu_tx_valid), .tx_ready_i(cpu_tx_ready),
    .index_i(index), .read_data_o(ring_data), .write_data_i(write_data), .write_i(frame_write),
    .head_i(head), .tail_o(tail), .send_i(send), .sending_o(sending)
  );

  mrc_port_registers u_registers (
    .clk_i, .rst_i,
    .bus_addr_i, .bus_read_i, .bus_write_i, .bus_wdata_i, .bus_rdata_o, .bus_done_o, .interrupt_o,
    .phy_found_i(running_q), .phy_address_i('0), .phy_link_i(link_q), .tick_i,
    .underrun_i(1'b0), .link_up_o,
    .counter_read_o(counter_read), .counter_o(counter), .count_i(count_q),
    .index_o(index), .ring_data_i(ring_data), .write_data_o(write_data),
    .frame_write_o(frame_write), .head_o(head), .tail_i(tail), .send_o(send), .sending_i(sending)
  );
endmodule
