// Ethernet's CRC-32, a byte each cycle. Between frames the register shifts out a byte each cycle,
// which is how the FCS is sent, and after four cycles it is ready for the next frame.
(* keep_hierarchy *)
module mrc_fcs (
  input  logic        clk_i,
  input  logic [7:0]  data_i,
  input  logic        valid_i,
  output logic [31:0] crc_o
);
  localparam logic [31:0] Polynomial = 32'hEDB8_8320;

  function automatic logic [31:0] remainder(logic [7:0] value);
    remainder = 32'(value);
    for (int i = 0; i < 8; i++) remainder = remainder >> 1 ^ (remainder[0] ? Polynomial : '0);
  endfunction

  // Which bits of a byte reach each bit of its remainder.
  function automatic logic [31:0][7:0] taps();
    for (int i = 0; i < 8; i++) begin
      logic [31:0] column = remainder(8'(1 << i));
      for (int j = 0; j < 32; j++) taps[j][i] = column[j];
    end
  endfunction

  localparam logic [31:0][7:0] Taps = taps();

  logic [7:0] feedback;
  logic [31:0] shifted;

  assign feedback = valid_i ? crc_o[7:0] ^ data_i : '0;
  assign shifted = {{8{!valid_i}}, crc_o[31:8]};

  always_ff @(posedge clk_i) begin
    for (int j = 0; j < 32; j++) crc_o[j] <= shifted[j] ^ (^(feedback & Taps[j]));
  end
endmodule
