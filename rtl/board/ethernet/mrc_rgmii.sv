// RGMII's pins at gigabit speed, as a byte each cycle. Both directions pass through a register,
// so that the logic need not stand near the pads.
module mrc_rgmii import mrc_ethernet_pkg::*; #(
  parameter int unsigned TxClockDelayPs = 2000,
  parameter int unsigned RxDataDelayPs  = 0
) (
  input  logic       tx_clk_i,
  input  gmii_t      tx_i,
  output logic       rgmii_tx_clk_o,
  output logic       rgmii_tx_ctl_o,
  output logic [3:0] rgmii_txd_o,

  input  logic       rgmii_rx_clk_i,
  input  logic       rgmii_rx_ctl_i,
  input  logic [3:0] rgmii_rxd_i,
  output gmii_t      rx_o
);
  // The control line, and then the data lines.
  logic [4:0] tx_rise_q, tx_fall_q, tx_pads, rx_rise, rx_fall, rx_pads;

  assign rgmii_tx_ctl_o = tx_pads[4];
  assign rgmii_txd_o = tx_pads[3:0];
  assign rx_pads = {rgmii_rx_ctl_i, rgmii_rxd_i};

  always_ff @(posedge tx_clk_i) begin
    tx_rise_q <= {tx_i.valid, tx_i.data[3:0]};
    tx_fall_q <= {tx_i.valid ^ tx_i.error, tx_i.data[7:4]};
  end

  mrc_ddr_out #(.DelayPs(TxClockDelayPs)) u_clock (
    .clk_i(tx_clk_i), .rise_i(1'b1), .fall_i(1'b0), .pad_o(rgmii_tx_clk_o)
  );

  for (genvar i = 0; i < 5; i++) begin : gen_pad
    mrc_ddr_out u_out (
      .clk_i(tx_clk_i), .rise_i(tx_rise_q[i]), .fall_i(tx_fall_q[i]), .pad_o(tx_pads[i])
    );
    mrc_ddr_in #(.DelayPs(RxDataDelayPs)) u_in (
      .clk_i(rgmii_rx_clk_i), .pad_i(rx_pads[i]), .rise_o(rx_rise[i]), .fall_o(rx_fall[i])
    );
  end

  always_ff @(posedge rgmii_rx_clk_i) begin
    rx_o <= '{data: {rx_fall[3:0], rx_rise[3:0]}, valid: rx_rise[4],
              error: rx_rise[4] && !rx_fall[4]};
  end
endmodule
