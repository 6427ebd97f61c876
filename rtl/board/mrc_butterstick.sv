// The ButterStick r1.0 85F. Its PHY delays the receive clock, and we the transmit clock.
// It has no UART of its own, so ours is on SYZYGY port A, which this design powers at 3.3 V.
module mrc_butterstick #(
  parameter int unsigned ClockKhz      = 50000,
  parameter int unsigned MemoryBytes   = 32768,
  parameter int unsigned FirmwareBytes = 49152,
  parameter              FirmwareFile  = "mrc_firmware.hex"
) (
  input  logic       clk_i,  // 30 MHz.
  input  logic       button_ni,
  input  logic       uart_rx_i,
  output logic       uart_tx_o,
  output logic [6:0] leds_o,
  output logic [2:0] led_colour_o,
  output logic [2:0] vccio_level_o,
  output logic       vccio_enable_o,

  output logic       rgmii_tx_clk_o,
  output logic       rgmii_tx_ctl_o,
  output logic [3:0] rgmii_txd_o,
  input  logic       rgmii_rx_clk_i,
  input  logic       rgmii_rx_ctl_i,
  input  logic [3:0] rgmii_rxd_i,
  output logic       phy_rst_no,
  output logic       mdc_o,
  inout  wire        mdio_io
);
  localparam int unsigned Ports = 1;

  logic core_clk, core_rst, tx_clk;
  logic [7:0] leds;
  logic [3:0] txd[Ports], rxd[Ports];
  logic tx_clk_pad[Ports], tx_ctl[Ports], rx_clk[Ports], rx_ctl[Ports];
  logic phy_rst_n[Ports], mdc[Ports], mdio_out[Ports], mdio_oe[Ports], mdio_in[Ports];

  mrc_ecp5_clocks #(.InputKhz(30000), .CoreKhz(ClockKhz)) u_clocks (
    .clk_i, .button_ni, .core_clk_o(core_clk), .core_rst_o(core_rst), .tx_clk_o(tx_clk)
  );

  mrc_board #(
    .Ports(Ports), .ClockKhz(ClockKhz), .MemoryBytes(MemoryBytes), .FirmwareBytes(FirmwareBytes),
    .FirmwareFile(FirmwareFile), .TxClockDelayPs(2000), .RxDataDelayPs(0)
  ) u_board (
    .clk_i(core_clk), .rst_i(core_rst), .tx_clk_i(tx_clk), .uart_rx_i, .uart_tx_o, .leds_o(leds),
    .rgmii_tx_clk_o(tx_clk_pad), .rgmii_tx_ctl_o(tx_ctl), .rgmii_txd_o(txd),
    .rgmii_rx_clk_i(rx_clk), .rgmii_rx_ctl_i(rx_ctl), .rgmii_rxd_i(rxd),
    .phy_rst_no(phy_rst_n), .mdc_o(mdc), .mdio_o(mdio_out), .mdio_oe_o(mdio_oe), .mdio_i(mdio_in)
  );

  assign rgmii_tx_clk_o = tx_clk_pad[0];
  assign rgmii_tx_ctl_o = tx_ctl[0];
  assign rgmii_txd_o = txd[0];
  assign rx_clk[0] = rgmii_rx_clk_i;
  assign rx_ctl[0] = rgmii_rx_ctl_i;
  assign rxd[0] = rgmii_rxd_i;
  assign phy_rst_no = phy_rst_n[0];
  assign mdc_o = mdc[0];

  BB u_mdio (.I(mdio_out[0]), .T(!mdio_oe[0]), .O(mdio_in[0]), .B(mdio_io));

  assign leds_o = leds[6:0];
  assign led_colour_o = 3'b010;

  mrc_syzygy_supplies #(.ClockKhz(ClockKhz)) u_supplies (
    .clk_i(core_clk), .rst_i(core_rst), .level_o(vccio_level_o), .enable_o(vccio_enable_o)
  );

  logic unused_led;
  assign unused_led = leds[7];
endmodule
