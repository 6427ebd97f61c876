// A UART of 8 data bits, no parity and one stop bit. A byte without its stop bit is dropped.
module mrc_uart #(
  parameter int unsigned CyclesPerBit = 75
) (
  input  logic       clk_i,
  input  logic       rst_i,

  input  logic       rx_i,  // Asynchronous.
  output logic [7:0] received_o,
  output logic       received_valid_o,

  input  logic [7:0] send_i,
  input  logic       send_valid_i,
  output logic       send_ready_o,
  output logic       tx_o
);
  if (CyclesPerBit < 4) begin : gen_too_fast
    $error("A bit must last at least four cycles");
  end

  typedef logic [$clog2(CyclesPerBit)-1:0] wait_t;
  localparam wait_t WholeBit = wait_t'(CyclesPerBit - 1), HalfBit = wait_t'(CyclesPerBit / 2 - 1);

  // Only a falling edge starts a byte, so a line held low gives none.
  logic [2:0] line_q;
  logic [3:0] rx_left_q;
  wait_t rx_wait_q;

  always_ff @(posedge clk_i) begin
    line_q <= {line_q[1:0], rx_i};
    received_valid_o <= 1'b0;
    if (rx_left_q == '0) begin
      rx_wait_q <= HalfBit;
      if (line_q[2:1] == 2'b10) rx_left_q <= 4'd10;
    end else if (rx_wait_q != '0) begin
      rx_wait_q <= rx_wait_q - 1'b1;
    end else begin
      rx_wait_q <= WholeBit;
      rx_left_q <= rx_left_q == 4'd10 && line_q[1] ? '0 : rx_left_q - 1'b1;  // Or a glitch.
      if (rx_left_q == 4'd1) received_valid_o <= line_q[1];
      else received_o <= {line_q[1], received_o[7:1]};
    end
    if (rst_i) begin
      rx_left_q <= '0;
      received_valid_o <= '0;
    end
  end

  logic [7:0] shift_q;
  logic [3:0] tx_left_q;
  wait_t tx_wait_q;

  always_ff @(posedge clk_i) begin
    if (send_ready_o) begin
      shift_q <= send_i;
      tx_left_q <= 4'd9;
      tx_wait_q <= WholeBit;
      tx_o <= !send_valid_i;
      send_ready_o <= !send_valid_i;
    end else if (tx_wait_q != '0) begin
      tx_wait_q <= tx_wait_q - 1'b1;
    end else begin
      tx_o <= shift_q[0];
      shift_q <= {1'b1, shift_q[7:1]};
      tx_left_q <= tx_left_q - 1'b1;
      tx_wait_q <= WholeBit;
      send_ready_o <= tx_left_q == '0;
    end
    if (rst_i) begin
      tx_o <= '1;
      send_ready_o <= '1;
    end
  end
endmodule
