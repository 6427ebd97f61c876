// Turns a division into a multiplication. From the cycle after a divisor is loaded,
// scaled_o x reciprocal_o / 4096 is 256 x dividend_i / divisor, to within 0.8% and the rounding.
// The divisor must be at least 256. A quotient above 2^23 may be understated, but not below that.
module mrc_nscc_reciprocal (
  input  logic        clk_i,
  input  logic        load_i,
  input  logic [23:0] divisor_i,

  input  logic [35:0] dividend_i,
  output logic [23:0] scaled_o,
  output logic [11:0] reciprocal_o
);
  // Of the middle of each 64th of [1, 2).
  logic [11:0] reciprocals[64];
  for (genvar i = 0; i < 64; i++) begin : gen_reciprocal
    assign reciprocals[i] = 12'((2 * 4096 * 128 / (129 + 2 * i) + 1) / 2);
  end

  logic [3:0] exponent_q;  // The divisor's leading one is bit 8 + exponent_q.
  logic [8:0] digits_q;    // The six bits beneath it are among these.
  logic [35:0] shifted;

  function automatic logic [1:0] highest_of_four(logic [3:1] bits);
    return bits[3] ? 2'd3 : bits[2] ? 2'd2 : {1'b0, bits[1]};
  endfunction

  always_ff @(posedge clk_i) begin
    if (load_i) begin
      for (int group = 0; group < 4; group++) begin
        if (group == 0 || divisor_i[8+4*group+:4] != '0) begin
          exponent_q <= {2'(group), highest_of_four(divisor_i[9+4*group+:3])};
          digits_q   <= divisor_i[2+4*group+:9];
        end
      end
    end
  end

  assign shifted = dividend_i >> exponent_q;
  assign scaled_o = shifted[35:24] != '0 ? '1 : shifted[23:0];
  assign reciprocal_o = reciprocals[6'(digits_q >> exponent_q[1:0])];

  logic unused_divisor_bits;
  assign unused_divisor_bits = ^divisor_i[1:0];
endmodule
