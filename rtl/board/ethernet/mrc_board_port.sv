// One gigabit port of a board: RGMII and MDIO pins on one side, a lane of mrc_nic and the CPU's
// bus on the other.
//
//   pins -> mac_rx -> crossing -> limits -> sorter -> NIC, or the CPU's ring
//   pins <- mac_tx <- crossing <- merge <- NIC, and the CPU's frame
//
// Frames cut through both ways, which needs a core that moves words faster than the wire does.
// No output on the core's clock depends combinationally on an input.
//
// The 125 MHz modules keep their hierarchy. Flattened, Yosys would save area by letting their logic
// grow as deep as the core's.
module mrc_board_port import mrc_system_pkg::*, mrc_ethernet_pkg::*; #(
  parameter int unsigned ClockKhz       = 75000,
  parameter int unsigned TxClockDelayPs = 2000,
  parameter int unsigned RxDataDelayPs  = 0,
  parameter int unsigned PhyResetUs     = 10000,
  parameter int unsigned MdcKhz         = 2000,
  parameter int unsigned TickUs         = 500000  // Paces firmware's search for the next hop.
) (
  input  logic        clk_i,
  input  logic        rst_i,     // Synchronous.
  input  logic        tx_clk_i,  // 125 MHz.

  output logic        rgmii_tx_clk_o,
  output logic        rgmii_tx_ctl_o,
  output logic [3:0]  rgmii_txd_o,
  input  logic        rgmii_rx_clk_i,
  input  logic        rgmii_rx_ctl_i,
  input  logic [3:0]  rgmii_rxd_i,

  output logic        phy_rst_no,
  output logic        mdc_o,
  output logic        mdio_o,
  output logic        mdio_oe_o,
  input  logic        mdio_i,

  input  phy_command_t phy_command_i,
  output phy_report_t  phy_report_o,

  output logic        link_up_o,
  input  logic [31:0] tx_tdata_i,
  input  logic [3:0]  tx_tkeep_i,
  input  logic        tx_tlast_i,
  input  logic        tx_tvalid_i,
  output logic        tx_tready_o,
  output logic [31:0] rx_tdata_o,
  output logic [3:0]  rx_tkeep_o,
  output logic        rx_tlast_o,
  output logic        rx_tuser_o,  // With tlast: the frame is faulty.
  output logic        rx_tvalid_o,

  // One access at a time. Each is a pulse, and is done three cycles later.
  input  logic [11:2] bus_addr_i,
  input  logic        bus_read_i,
  input  logic        bus_write_i,
  input  logic [31:0] bus_wdata_i,
  output logic [31:0] bus_rdata_o,
  output logic        bus_done_o,
  output logic        interrupt_o,
  output logic        activity_o   // A pulse for each frame.
);
  if (ClockKhz < 45000) begin : gen_slow_clock
    $error("The core's clock must be at least 45 MHz to keep up with the wire");
  end

  logic rst_q;
  gmii_t gmii_rx, gmii_tx;

  always_ff @(posedge clk_i) rst_q <= rst_i;

  mrc_rgmii #(.TxClockDelayPs(TxClockDelayPs), .RxDataDelayPs(RxDataDelayPs)) u_rgmii (
    .tx_clk_i, .tx_i(gmii_tx), .rgmii_tx_clk_o, .rgmii_tx_ctl_o, .rgmii_txd_o,
    .rgmii_rx_clk_i, .rgmii_rx_ctl_i, .rgmii_rxd_i, .rx_o(gmii_rx)
  );

  // ---- Receive ----

  mac_rx_word_t packed_word, crossed_word;
  frame_word_t judged_word, sorted_word;
  frame_counter_e judged_fault, sorted_fault;
  logic rx_rst, rx_core_rst, rx_push, rx_room, crossed_valid, judged_valid, sorter_ready;
  logic cpu_rx_valid, cpu_rx_fits;

  mrc_reset_bridge u_rx_reset (
    .clk_i, .rst_i, .near_rst_o(rx_core_rst), .far_clk_i(rgmii_rx_clk_i), .far_rst_o(rx_rst)
  );

  mrc_mac_rx u_mac_rx (
    .clk_i(rgmii_rx_clk_i), .rst_i(rx_rst), .rx_i(gmii_rx),
    .word_o(packed_word), .push_o(rx_push), .room_i(rx_room)
  );

  mrc_async_fifo #(.data_t(mac_rx_word_t)) u_rx_crossing (
    .in_clk_i(rgmii_rx_clk_i), .in_rst_i(rx_rst),
    .in_i(packed_word), .in_push_i(rx_push), .in_room_o(rx_room),
    .out_clk_i(clk_i), .out_rst_i(rx_core_rst),
    .out_o(crossed_word), .out_valid_o(crossed_valid), .out_ready_i(sorter_ready)
  );

  mrc_frame_limits u_limits (
    .clk_i, .rst_i(rx_core_rst),
    .word_i(crossed_word), .valid_i(crossed_valid), .ready_i(sorter_ready),
    .word_o(judged_word), .fault_o(judged_fault), .valid_o(judged_valid)
  );

  mrc_frame_sorter u_sorter (
    .clk_i, .rst_i(rx_core_rst),
    .word_i(judged_word), .fault_i(judged_fault), .valid_i(judged_valid), .ready_o(sorter_ready),
    .word_o(sorted_word), .fault_o(sorted_fault), .nic_valid_o(rx_tvalid_o),
    .cpu_valid_o(cpu_rx_valid)
  );

  assign rx_tdata_o = sorted_word.data;
  assign rx_tkeep_o = {sorted_word.keep, 1'b1};
  assign rx_tlast_o = sorted_word.last;
  assign rx_tuser_o = sorted_word.last && sorted_fault != RxNic;

  // ---- Send ----

  frame_word_t nic_tx_word, cpu_tx_word;
  mac_tx_word_t merged_word, sent_word;
  logic tx_rst, tx_core_rst, tx_push, tx_room, sent_valid, sent_ready, cpu_tx_valid, cpu_tx_ready;
  logic tx_frames, frames_sent, tx_underrun, underrun, unused_keep;

  assign nic_tx_word = '{data: tx_tdata_i, keep: tx_tkeep_i[3:1], last: tx_tlast_i};
  assign unused_keep = tx_tkeep_i[0];

  mrc_reset_bridge u_tx_reset (
    .clk_i, .rst_i, .near_rst_o(tx_core_rst), .far_clk_i(tx_clk_i), .far_rst_o(tx_rst)
  );

  mrc_frame_merge u_merge (
    .clk_i, .rst_i(tx_core_rst),
    .nic_i(nic_tx_word), .nic_valid_i(tx_tvalid_i), .nic_ready_o(tx_tready_o),
    .cpu_i(cpu_tx_word), .cpu_valid_i(cpu_tx_valid), .cpu_ready_o(cpu_tx_ready),
    .word_o(merged_word), .push_o(tx_push), .room_i(tx_room)
  );

  mrc_async_fifo #(.data_t(mac_tx_word_t)) u_tx_crossing (
    .in_clk_i(clk_i), .in_rst_i(tx_core_rst),
    .in_i(merged_word), .in_push_i(tx_push), .in_room_o(tx_room),
    .out_clk_i(tx_clk_i), .out_rst_i(tx_rst),
    .out_o(sent_word), .out_valid_o(sent_valid), .out_ready_i(sent_ready)
  );

  mrc_mac_tx u_mac_tx (
    .clk_i(tx_clk_i), .rst_i(tx_rst),
    .word_i(sent_word), .word_valid_i(sent_valid), .word_ready_o(sent_ready),
    .tx_o(gmii_tx), .frames_o(tx_frames), .underrun_o(tx_underrun)
  );

  mrc_synchroniser #(.Width(2)) u_tx_state (
    .clk_i, .async_i({tx_frames, tx_underrun}), .sync_o({frames_sent, underrun})
  );

  // ---- The PHY and the CPU ----

  logic [4:0] phy_address;
  logic [15:0] phy_value;
  logic phy_found, phy_link, phy_done, tick;

  assign phy_report_o = '{found: phy_found, tick: tick, done: phy_done, value: phy_value};

  mrc_phy_monitor #(
    .ClockKhz(ClockKhz), .MdcKhz(MdcKhz), .ResetUs(PhyResetUs), .TickUs(TickUs)
  ) u_phy (
    .clk_i, .rst_i(rst_q), .phy_rst_no, .mdc_o, .mdio_o, .mdio_oe_o, .mdio_i,
    .found_o(phy_found), .address_o(phy_address), .link_up_o(phy_link), .tick_o(tick),
    .command_i(phy_command_i), .done_o(phy_done), .value_o(phy_value)
  );

  frame_counter_e rx_counter_q;
  logic rx_event_q, tx_event_q, frames_q;

  always_ff @(posedge clk_i) begin
    if (sorted_fault != RxNic || !cpu_rx_valid) rx_counter_q <= sorted_fault;
    else rx_counter_q <= cpu_rx_fits ? RxCpu : RxCpuDropped;
    rx_event_q <= (rx_tvalid_o || cpu_rx_valid) && sorted_word.last;
    frames_q   <= frames_sent;
    tx_event_q <= frames_sent != frames_q && !tx_core_rst;
    activity_o <= rx_event_q || tx_event_q;
  end

  logic [31:0] count;
  logic [2:0] counter;
  logic counter_read;

  mrc_port_counters u_counters (
    .clk_i, .rst_i(rst_q),
    .rx_counter_i(rx_counter_q), .rx_event_i(rx_event_q), .tx_event_i(tx_event_q),
    .read_i(counter_read), .counter_i(counter), .count_o(count)
  );

  cpu_index_t index, head, tail;
  logic [31:0] ring_data, write_data;
  logic frame_write, send, sending;

  mrc_cpu_frames u_cpu_frames (
    .clk_i, .rst_i(rst_q),
    .rx_i(sorted_word), .rx_good_i(sorted_fault == RxNic), .rx_valid_i(cpu_rx_valid),
    .rx_fits_o(cpu_rx_fits),
    .tx_o(cpu_tx_word), .tx_valid_o(cpu_tx_valid), .tx_ready_i(cpu_tx_ready),
    .index_i(index), .read_data_o(ring_data), .write_data_i(write_data), .write_i(frame_write),
    .head_i(head), .tail_o(tail), .send_i(send), .sending_o(sending)
  );

  mrc_port_registers u_registers (
    .clk_i, .rst_i(rst_q),
    .bus_addr_i, .bus_read_i, .bus_write_i, .bus_wdata_i, .bus_rdata_o, .bus_done_o, .interrupt_o,
    .phy_found_i(phy_found), .phy_address_i(phy_address), .phy_link_i(phy_link), .tick_i(tick),
    .underrun_i(underrun), .link_up_o,
    .counter_read_o(counter_read), .counter_o(counter), .count_i(count),
    .index_o(index), .ring_data_i(ring_data), .write_data_o(write_data),
    .frame_write_o(frame_write), .head_o(head), .tail_i(tail), .send_o(send), .sending_i(sending)
  );
endmodule
