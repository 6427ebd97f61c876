// What congestion control is told, and what it answers.
package mrc_congestion_pkg;
  import mrc_wire_pkg::*;
  import mrc_lane_pkg::*;

  typedef logic [23:0] cwnd_t;  // Nominal bytes.

  typedef enum logic [1:0] {
    CcAck,   // A SACK, also of a probe.
    CcTrim,  // A NACK of a trimmed packet.
    CcLoss   // A timeout, or a loss inferred from SACKs.
  } cc_event_e;

  typedef struct packed {
    cc_event_e   kind;
    qp_t         qp;
    cwnd_t       in_flight;  // It includes lost packets that wait for the window.
    logic [12:0] size;       // Of the packet trimmed or lost.
    // The rest describe a SACK.
    logic [23:0] rcvd_bytes;  // The peer's running total, so SACKs may merge on the way here.
    timestamp_t  rtt;         // Less the peer's service time.
    logic        rtt_valid;
    logic        full_packet;  // Only a full packet's RTT may lower the base RTT.
    logic        marked;
    logic [6:0]  penalty;
    logic        restore;
  } cc_event_t;

  typedef struct packed {logic valid; qp_t qp; cwnd_t bytes;} cwnd_write_t;

  // The peer rounds its total up, which can take the difference below zero.
  function automatic cwnd_t in_flight_bytes(logic signed [19:0] units);
    if (units < 0) return '0;
    return units[18:16] != '0 ? '1 : {units[15:0], 8'b0};
  endfunction
endpackage
