// Makes one AXI4-Lite access at a time. The address and data go from the access straight to the
// bus, and responses are always taken.
module mrc_axil_master import mrc_board_pkg::*; (
  input  logic         clk_i,
  input  logic         rst_i,

  input  logic         start_i,
  input  logic         write_i,
  output word_answer_t answer_o,

  output logic         awvalid_o,
  input  logic         awready_i,
  output logic         wvalid_o,
  input  logic         wready_i,
  input  logic [1:0]   bresp_i,
  input  logic         bvalid_i,
  output logic         arvalid_o,
  input  logic         arready_i,
  input  logic [31:0]  rdata_i,
  input  logic [1:0]   rresp_i,
  input  logic         rvalid_i
);
  always_ff @(posedge clk_i) begin
    if (awready_i) awvalid_o <= 1'b0;
    if (wready_i) wvalid_o <= 1'b0;
    if (arready_i) arvalid_o <= 1'b0;
    if (start_i) {awvalid_o, wvalid_o, arvalid_o} <= {write_i, write_i, !write_i};

    answer_o <= '{done: bvalid_i || rvalid_i, failed: (bvalid_i ? bresp_i : rresp_i) != '0,
                  data: rdata_i};
    if (rst_i) {awvalid_o, wvalid_o, arvalid_o, answer_o.done} <= '0;
  end
endmodule
