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
  // Until NSCC has set a window, the one in the settings holds.
  typedef struct packed {logic valid; cwnd_t bytes;} latest_t;

  qp_settings_t settings;
  latest_t latest, new_latest;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Words(qp_words(QpsCongestionAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i, .read_index_i(qp_i), .entry_o(settings)
  );

  assign new_latest = '{valid: !init_i.send, bytes: cwnd_i.bytes};

  mrc_table #(.data_t(latest_t), .index_t(qp_t), .Depth(Qps)) u_latest (
    .clk_i, .write_i(init_i.send || cwnd_i.valid),
    .write_index_i(init_i.send ? init_i.index : cwnd_i.qp), .write_data_i(new_latest),
    .read_i, .read_index_i(qp_i), .data_o(latest)
  );

  assign bytes_o = latest.valid ? 27'(latest.bytes) : settings.congestion.window;
  assign nscc_o = settings.congestion.nscc;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.stash, settings.receive_owner,
      settings.receive_window, settings.retry, settings.send_owner, settings.send_ring_high,
      settings.send_ring_low, settings.send_queue, settings.send_limits, settings.send_window,
      init_i.hold, init_i.receive, init_i.cq, init_i.step, init_i.send_psn, init_i.send_numbers,
      init_i.receive_psn, init_i.receive_numbers, init_i.receive_window
  };
endmodule
