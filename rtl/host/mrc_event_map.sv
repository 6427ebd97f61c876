// Says which of the engines' events each transport counter counts.
module mrc_event_map
  import mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*, mrc_responder_pkg::*;
(
  input  logic                clk_i,
  input  logic                rst_i,

  input  ingress_events_t     ingress_i,
  input  requester_events_t   requester_i,
  input  acceptor_events_t    acceptor_i,
  input  reply_events_t       replier_i,
  input  logic                bus_error_i,
  input  logic                completed_i,
  input  logic                completion_dropped_i,
  input  logic                endpoint_i,
  input  logic                endpoint_dropped_i,
  input  logic                probed_i,
  input  logic                ev_failed_i,

  output transport_counters_t events_o
);
  // Two counters have two sources. Delaying the earlier to the depth of the later keeps them apart,
  // as the ingress passes one packet a cycle.
  logic [2:0] no_qp_q;
  logic reserved_code_q;

  always_ff @(posedge clk_i) begin
    no_qp_q <= {no_qp_q[1:0], ingress_i.no_qp};
    reserved_code_q <= ingress_i.reserved_code;
    if (rst_i) begin
      no_qp_q <= '0;
      reserved_code_q <= '0;
    end
  end

  assign events_o = '{
      tx_data: requester_i.tx_data,
      tx_resent: requester_i.tx_resent,
      tx_withheld: requester_i.tx_withheld,
      resend_nack: requester_i.resend_nack,
      resend_fast: requester_i.resend_fast,
      resend_timeout: requester_i.resend_timeout,
      rx_sack: ingress_i.sack,
      rx_ack: ingress_i.ack,
      rx_nack: ingress_i.nack,
      rx_feedback_invalid: requester_i.feedback_invalid || reserved_code_q,
      rx_nack_stale: requester_i.nack_stale,
      rx_nack_overflow: requester_i.nack_overflow,
      rx_no_qp: acceptor_i.no_qp || no_qp_q[2],
      rx_endpoint: endpoint_i,
      rx_endpoint_dropped: endpoint_dropped_i,
      tx_probe: probed_i,
      evs_failed: ev_failed_i,
      rx_data: acceptor_i.data,
      rx_duplicate: acceptor_i.duplicate,
      rx_trimmed: acceptor_i.trimmed,
      rx_beyond_window: acceptor_i.beyond_window,
      rx_no_buffer: acceptor_i.no_buffer,
      rx_refused: acceptor_i.refused,
      rx_probe: acceptor_i.probe,
      tx_sack: replier_i.sack,
      tx_ack: replier_i.ack,
      tx_nack: replier_i.nack,
      tx_sack_dropped: replier_i.sack_dropped,
      tx_nack_dropped: replier_i.nack_dropped,
      rx_bus_error: bus_error_i,
      completions: completed_i,
      completions_dropped: completion_dropped_i
  };
endmodule
