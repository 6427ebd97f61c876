// Compares what is written to the pattern region with the pattern, a word a cycle. The results
// follow three cycles behind.
module mrc_pattern_checker import mrc_board_pkg::*; (
  input  logic           clk_i,
  input  logic           clear_i,  // Also its reset.

  input  pattern_write_t write_i,

  // Both counts wrap.
  output logic [31:0]    bytes_o,
  output logic [31:0]    wrong_bytes_o,
  // Of the first word with a wrong byte, once there is one.
  output pattern_index_t first_index_o,
  output logic [31:0]    first_difference_o
);
  pattern_index_t index_q;
  logic [31:0] difference, difference_q;
  logic [3:0] strobes_q, wrong_q;
  logic [2:0] bytes_q, wrong_bytes_q;
  logic found_q;

  function automatic logic [2:0] ones(logic [3:0] bits);
    return 3'(bits[0]) + 3'(bits[1]) + 3'(bits[2]) + 3'(bits[3]);
  endfunction

  assign difference = write_i.data ^ pattern_word(write_i.index);

  always_ff @(posedge clk_i) begin
    index_q   <= write_i.index;
    strobes_q <= write_i.strobes;
    for (int b = 0; b < 4; b++) begin
      difference_q[8*b+:8] <= write_i.strobes[b] ? difference[8*b+:8] : '0;
      wrong_q[b] <= difference_q[8*b+:8] != '0;
    end

    bytes_q       <= ones(strobes_q);
    wrong_bytes_q <= ones(wrong_q);
    bytes_o       <= bytes_o + 32'(bytes_q);
    wrong_bytes_o <= wrong_bytes_o + 32'(wrong_bytes_q);

    if (!found_q) begin
      found_q            <= difference_q != '0;
      first_index_o      <= index_q;
      first_difference_o <= difference_q;
    end
    if (clear_i) begin
      bytes_o <= '0;
      wrong_bytes_o <= '0;
      found_q <= '0;
    end
  end
endmodule
