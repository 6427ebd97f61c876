// What the parts of a board's gigabit port pass to each other.
package mrc_ethernet_pkg;
  import mrc_system_pkg::*;

  localparam logic [7:0] PreambleByte = 8'h55, StartByte = 8'hD5;

  // Both without the FCS.
  localparam int unsigned MinFrameBytes = 60, MaxFrameBytes = 9212;

  typedef struct packed {
    frame_word_t word;
    logic        bad_fcs;  // These two count only in the last word.
    logic        broken;   // The PHY flagged an error, or a word was lost.
  } mac_rx_word_t;

  typedef struct packed {
    logic [31:0] data;
    logic [3:0]  ends;  // Bit n: byte n is the frame's last.
  } mac_tx_word_t;

  typedef struct packed {
    logic [7:0] data;
    logic       valid;
    logic       error;
  } gmii_t;

  // A read or write of one of the PHY's registers. Its maker holds it until it is done.
  typedef struct packed {
    logic        valid;
    logic        write;
    logic [4:0]  number;
    logic [15:0] value;
  } phy_command_t;

  typedef struct packed {
    logic        found;
    logic        tick;
    logic        done;   // This and `tick` are pulses.
    logic [15:0] value;  // Of the latest read that was done.
  } phy_report_t;

  // Each received frame adds one to exactly one of the first seven.
  typedef enum logic [2:0] {
    RxNic, RxCpu, RxCpuDropped, RxBadFcs, RxRunt, RxGiant, RxError, TxFrames
  } frame_counter_e;
endpackage
