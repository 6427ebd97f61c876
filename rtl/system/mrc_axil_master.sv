// Makes one AXI4-Lite access at a time. The address and data go straight to the bus, so they must
// hold until the answer. Responses are always taken.
module mrc_axil_master import mrc_system_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,

  input  logic           start_i,
  input  logic           write_i,
  input  logic [31:0]    address_i,
  input  logic [31:0]    data_i,
  output word_answer_t   answer_o,

  output word_request_t  request_o,
  input  word_response_t response_i
);
  logic aw_valid_q, w_valid_q, ar_valid_q;

  assign request_o = '{
      aw_valid: aw_valid_q, aw_addr: address_i, w_valid: w_valid_q, w_data: data_i, b_ready: 1'b1,
      ar_valid: ar_valid_q, ar_addr: address_i, r_ready: 1'b1
  };

  always_ff @(posedge clk_i) begin
    if (response_i.aw_ready) aw_valid_q <= 1'b0;
    if (response_i.w_ready) w_valid_q <= 1'b0;
    if (response_i.ar_ready) ar_valid_q <= 1'b0;
    if (start_i) begin
      aw_valid_q <= write_i;
      w_valid_q <= write_i;
      ar_valid_q <= !write_i;
    end

    answer_o <= '{done: response_i.b_valid || response_i.r_valid,
                  failed: (response_i.b_valid ? response_i.b_resp : response_i.r_resp) != '0,
                  data: response_i.r_data};
    if (rst_i) begin
      aw_valid_q <= '0;
      w_valid_q <= '0;
      ar_valid_q <= '0;
      answer_o.done <= '0;
    end
  end
endmodule
