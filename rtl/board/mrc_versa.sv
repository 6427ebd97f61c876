// The Lattice Versa ECP5-5G, with two ports. Its PHYs delay both clocks.
module mrc_versa #(
  parameter int unsigned ClockKhz      = 50000,
  parameter int unsigned MemoryBytes   = 32768,
  parameter int unsigned FirmwareBytes = 49152,
  parameter              FirmwareFile  = "mrc_firmware.hex",

  parameter int unsigned Qps          = 32'd16,
  parameter int unsigned Cqs          = 32'd32,
  parameter int unsigned Keys         = 32'd64,
  parameter int unsigned WindowSlots  = 32'd2048,
  parameter int unsigned CacheEntries = 32'd64,
  parameter int unsigned StashEntries = 32'd512,
  parameter int unsigned BufferBytes  = 16384,
  parameter bit          Ipv4         = 1'b1,
  parameter bit          Srh          = 1'b1,
  parameter bit          Nscc         = 1'b1
) (
  input  logic       clk_i,  // 100 MHz.
  input  logic       button_ni,
  input  logic       uart_rx_i,
  output logic       uart_tx_o,
  output logic [7:0] leds_no,

  output logic [1:0] rgmii_tx_clk_o,
  output logic [1:0] rgmii_tx_ctl_o,
  output logic [7:0] rgmii_txd_o,
  input  logic [1:0] rgmii_rx_clk_i,
  input  logic [1:0] rgmii_rx_ctl_i,
  input  logic [7:0] rgmii_rxd_i,
  output logic [1:0] phy_rst_no,
  output logic [1:0] mdc_o,
  inout  wire  [1:0] mdio_io
);
  localparam int unsigned Ports = 2;

  logic core_clk, core_rst, tx_clk;
  logic [7:0] leds;
  logic [3:0] txd[Ports], rxd[Ports];
  logic tx_clk_pad[Ports], tx_ctl[Ports], rx_clk[Ports], rx_ctl[Ports];
  logic phy_rst_n[Ports], mdc[Ports], mdio_out[Ports], mdio_oe[Ports], mdio_in[Ports];

  mrc_ecp5_clocks #(.InputKhz(100000), .CoreKhz(ClockKhz)) u_clocks (
    .clk_i, .button_ni, .core_clk_o(core_clk), .core_rst_o(core_rst), .tx_clk_o(tx_clk)
  );

  mrc_board #(
    .Ports(Ports), .ClockKhz(ClockKhz), .MemoryBytes(MemoryBytes), .FirmwareBytes(FirmwareBytes),
    .FirmwareFile(FirmwareFile), .TxClockDelayPs(0), .RxDataDelayPs(0),
    .Qps(Qps), .Cqs(Cqs), .Keys(Keys), .WindowSlots(WindowSlots), .CacheEntries(CacheEntries),
    .StashEntries(StashEntries), .BufferBytes(BufferBytes), .Ipv4(Ipv4), .Srh(Srh), .Nscc(Nscc)
  ) u_board (
    .clk_i(core_clk), .rst_i(core_rst), .tx_clk_i(tx_clk), .uart_rx_i, .uart_tx_o, .leds_o(leds),
    .rgmii_tx_clk_o(tx_clk_pad), .rgmii_tx_ctl_o(tx_ctl), .rgmii_txd_o(txd),
    .rgmii_rx_clk_i(rx_clk), .rgmii_rx_ctl_i(rx_ctl), .rgmii_rxd_i(rxd),
    .phy_rst_no(phy_rst_n), .mdc_o(mdc), .mdio_o(mdio_out), .mdio_oe_o(mdio_oe), .mdio_i(mdio_in)
  );

  for (genvar p = 0; p < Ports; p++) begin : gen_port
    assign rgmii_tx_clk_o[p] = tx_clk_pad[p];
    assign rgmii_tx_ctl_o[p] = tx_ctl[p];
    assign rx_clk[p] = rgmii_rx_clk_i[p];
    assign rx_ctl[p] = rgmii_rx_ctl_i[p];
    assign rgmii_txd_o[4*p+:4] = txd[p];
    assign rxd[p] = rgmii_rxd_i[4*p+:4];
    assign phy_rst_no[p] = phy_rst_n[p];
    assign mdc_o[p] = mdc[p];

    BB u_mdio (.I(mdio_out[p]), .T(!mdio_oe[p]), .O(mdio_in[p]), .B(mdio_io[p]));
  end

  assign leds_no = ~leds;
endmodule
