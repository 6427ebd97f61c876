`include "proof.svh"

// The host's AXI4-Lite port. The RTL's own assertions are that responses are held.
module register_port_proof import mrc_regs_pkg::*, mrc_core_pkg::*; (
  input logic        clk_i,
  input logic [19:0] awaddr_i, araddr_i,
  input logic [31:0] wdata_i, read_data_i,
  input logic        awvalid_i, wvalid_i, bready_i, arvalid_i, rready_i,
  input logic        write_room_i, read_room_i, access_ready_i, read_done_i
);
  `RESET_FIRST

  access_t access;
  logic [1:0] bresp, addresses_q, words_q, reads_q;
  logic awready, wready, bvalid, arready, rvalid, access_valid;

  register_response_t response;

  assign awready = response.aw_ready;
  assign wready = response.w_ready;
  assign bvalid = response.b_valid;
  assign bresp = response.b_resp;
  assign arready = response.ar_ready;
  assign rvalid = response.r_valid;

  mrc_axil_port dut (
    .*, .response_o(response),
    .request_i('{aw_addr: awaddr_i, aw_valid: awvalid_i, w_data: wdata_i, w_valid: wvalid_i,
                 b_ready: bready_i, ar_addr: araddr_i, ar_valid: arvalid_i, r_ready: rready_i}),
    .access_o(access), .access_valid_o(access_valid), .idle_o()
  );

  always_ff @(posedge clk_i) begin
    addresses_q <= addresses_q + (awvalid_i && awready) - (bvalid && bready_i);
    words_q <= words_q + (wvalid_i && wready) - (bvalid && bready_i);
    reads_q <= reads_q + (arvalid_i && arready) - (rvalid && rready_i);
    if (rst_i) {addresses_q, words_q, reads_q} <= '0;
  end

  // What has been taken and not answered is either in the port or being answered.
  `CLAIM(AnswersEachWriteOnce, 1'b1, addresses_q == 2'(!awready) + 2'(bvalid) &&
                                     words_q == 2'(!wready) + 2'(bvalid))
  `CLAIM(AnswersEachReadOnce, 1'b1, reads_q == 2'(!arready) + 2'(rvalid))
  `CLAIM(KeepsTheHostFromFirmwaresRegisters, access_valid,
         access.address < QpsAddr &&
         (access.address < ControlHardwareEventAddr || access.address >= QpDoorbellsAddr))

  `COVER(RefusesAWrite, bvalid && bresp != '0)
  `COVER(ReadsAndWritesAtOnce, addresses_q == 2'd2 && reads_q == 2'd2)
endmodule
