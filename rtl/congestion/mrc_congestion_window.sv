// Looks up a QP's window: NSCC's latest or, until it has spoken, the one that firmware set.
module mrc_congestion_window
  import mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_congestion_pkg::*;
#(
  parameter int unsigned Qps = 1024
) (
  input  logic            clk_i,
  input  settings_write_t qp_write_i,
  input  init_t           init_i,
  input  cwnd_write_t     cwnd_i,

  input  logic            read_i,
  input  qp_t             qp_i,

  // One cycle later.
  output logic [26:0]     bytes_o,
  output logic            nscc_o
);
  qp_settings_t settings;
  cwnd_t latest;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Words(qp_words(QpsCongestionAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i, .read_index_i(qp_i), .entry_o(settings)
  );

  logic spoken;

  mrc_table #(.data_t(logic [$bits(cwnd_t):0]), .Depth(Qps)) u_latest (
    .clk_i, .write_i(init_i.send || cwnd_i.valid),
    .write_index_i(init_i.send ? init_i.index : cwnd_i.qp), .write_data_i({!init_i.send, cwnd_i.bytes}),
    .read_i, .read_index_i(qp_i), .data_o({spoken, latest})
  );

  assign bytes_o = spoken ? 27'(latest) : settings.congestion.window;
  assign nscc_o = settings.congestion.nscc;

  logic unused;
  assign unused = ^{settings, init_i};
endmodule
