// What a board shows. From bit 0: heartbeat, firmware stopped, UART request, damaged UART frame,
// and then each port's link and traffic.
module mrc_board_leds (
  input  logic       clk_i,
  input  logic       rst_i,

  input  logic       blink_i,      // A square wave of about 15 Hz, which times the flashes.
  input  logic       heartbeat_i,
  input  logic       fault_i,
  input  logic [1:0] link_up_i,
  input  logic       request_i,    // These three are pulses.
  input  logic       bad_frame_i,
  input  logic [1:0] traffic_i,

  output logic [7:0] leds_o        // 1 is lit.
);
  // A pulse lights its LED for the whole of the next period, so that one is enough to be seen.
  logic [3:0] pulses_q, seen_q, shown_q;
  logic [1:0] blink_q;

  always_ff @(posedge clk_i) begin
    pulses_q <= {traffic_i, bad_frame_i, request_i};
    blink_q  <= {blink_q[0], blink_i};
    seen_q   <= seen_q | pulses_q;
    if (blink_q == 2'b01) begin
      shown_q <= seen_q;
      seen_q <= pulses_q;
    end
    leds_o <= {shown_q[3], link_up_i[1], shown_q[2], link_up_i[0], shown_q[1:0], fault_i,
               heartbeat_i};
    if (rst_i) begin
      pulses_q <= '0;
      seen_q <= '0;
      shown_q <= '0;
    end
  end
endmodule
