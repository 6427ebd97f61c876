// Gives an engine what firmware's register writes give it in the NIC: the clearing of its tables
// after reset, its QPs' settings, and the loading of a QP's state.
module mrc_bench_firmware import mrc_regs_pkg::*, mrc_core_pkg::*, mrc_bench_pkg::*; (
  input  logic            clk_i, rst_i,
  input  logic            write_i,
  input  int unsigned     address_i, data_i,
  output logic            busy_o,

  output settings_write_t qp_write_o, option_write_o,
  output init_t           init_o,
  output logic            epoch_o
);
  /* verilator lint_off WIDTH */
  localparam int unsigned NeverHoldAddr = 0;  // No register of the NIC's: it breaks a rule.

  int unsigned cleared_q;
  logic clearing, operating, holds_q;
  init_t init;
  access_t access;

  assign clearing = cleared_q < Qps;
  assign busy_o = clearing || operating;
  assign access = '{write: 1'b1, address: address_i, data: data_i};

  always_ff @(posedge clk_i) begin
    cleared_q <= rst_i ? 0 : cleared_q + clearing;
    if (write_i && address_i == NeverHoldAddr) holds_q <= 1'b0;
    if (rst_i) holds_q <= 1'b1;
  end

  always_comb begin
    init_o = init;
    init_o.hold = init.hold && holds_q;
  end

  function automatic settings_write_t decode(int unsigned offset, int unsigned stride);
    settings_write_t decoded;
    decoded.valid = clearing || (write_i && offset < Qps * stride);
    decoded.clear = clearing;
    decoded.index = clearing ? cleared_q : offset / stride;
    decoded.word = offset % stride / 4;
    decoded.data = clearing ? 0 : data_i;
    return decoded;
  endfunction

  always_comb qp_write_o = decode(address_i - QpsAddr, QpsStride);
  always_comb option_write_o = decode(address_i - QpOptionsAddr, QpOptionsStride);

  mrc_operations u_operations (
    .clk_i, .rst_i, .access_i(access), .write_i, .init_o(init), .epoch_o, .drained_i(1'b1),
    .busy_o(operating)
  );
endmodule
