// What the parts of mrc_nscc share.
//
// An event passes through fixed steps, one a cycle, and is admitted in step 0. Events are at least
// Spacing cycles apart, so a register that is set in step k holds from step k + 1 to k + Spacing.
//
//   Step  Meter           Rules            Multiplier is given  Window
//    1    load
//    2    new bytes
//    3    delay
//    4    headroom        load
//    5    average         count            slope x fall in RTT
//    6    store           compare          penalty x bytes
//    7                                     gamma x T / D        load
//    8                                     alpha x headroom     bytes in flight
//    9                    quick adapt                           penalty, restore, trim or loss
//   10                    restart periods  W x cut, S x bytes   quick adapt
//   11                    store            gain x bytes
//   12                                     eta                  decrease or fast increase; floor
//   13                                                          add to the batch
//   14                                     batch / W            add eta
//   16                                                          add the batch
//   17                                                          store
package mrc_nscc_pkg;
  import mrc_wire_pkg::*;
  import mrc_congestion_pkg::*;

  localparam int unsigned Spacing = 10;
  localparam int unsigned LastStep = 17;

  typedef logic [LastStep:1] steps_t;
  typedef logic [15:0] units_t;    // Of 256 bytes, saturating.
  typedef logic [23:0] average_t;  // Ticks, in units of 2^-8.
  typedef logic [35:0] batch_t;    // Units of 256 bytes squared, saturating.
  typedef logic [39:0] product_t;

  // What an event says about the path. Every field holds from step 6 to step 11.
  typedef struct packed {
    logic       fresh;     // It is the QP's first.
    logic       sampled;   // It is a SACK with an RTT.
    units_t     acked;
    timestamp_t base_rtt;  // The QP's own.
    timestamp_t fall;      // From the profile's base RTT to the QP's.
    timestamp_t delay;
    logic       late;      // The delay has reached the target.
    timestamp_t headroom;  // Otherwise, what is left.
    average_t   average;
  } measures_t;

  // What to do to the window. It holds from step 10 to step 16, and sit_out from step 7.
  typedef struct packed {
    logic sit_out;
    logic quick_adapt;
    logic fair;
    logic proportional;
    logic no_delay;
    logic congested;  // Marked and late.
    logic decrease;
    logic apply_batch;
    logic add_eta;
  } plan_t;

  typedef struct packed {
    units_t     batch_acked;
    timestamp_t eta_time;
    timestamp_t decrease_time;
    units_t     period_acked;  // A period is quick adapt's.
    timestamp_t period_end;
    logic       period_begun;
    logic       armed;
    cwnd_t      to_sit_out;
  } rules_state_t;

  typedef struct packed {
    cwnd_t  window;
    cwnd_t  saved;  // Zero unless a receiver's penalty has saved one.
    batch_t batch;
    units_t calm_acked;
    logic   fast;
  } window_state_t;

  function automatic units_t add_units(units_t a, units_t b);
    logic [16:0] sum = 17'(a) + 17'(b);
    return sum[16] ? '1 : sum[15:0];
  endfunction

  function automatic cwnd_t less_or_zero(cwnd_t a, cwnd_t b);
    logic [24:0] difference = 25'(a) - 25'(b);
    return difference[24] ? '0 : difference[23:0];
  endfunction
endpackage
