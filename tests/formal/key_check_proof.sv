`include "proof.svh"

// For any contents of the key table, which firmware may be rewriting at the time.
module key_check_proof import mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned AddrWidth   = 48,
  parameter bit          RemoteWrite = 1'b1
) (
  input logic            clk_i,
  input settings_write_t key_write_i,
  input logic            valid_i,
  input logic [31:0]     key_i,
  input logic [63:0]     address_i,
  input payload_len_t    length_i,
  input logic [15:0]     domain_i
);
  `include "key_grant.svh"
  `RESET_FIRST

  typedef struct packed {
    logic permitted, ends_region, wraps;
    logic [AddrWidth-1:0] address;
  } answer_t;

  logic [3:1] valid_q;
  logic [31:0] key_q;
  logic [63:0] address_q;
  payload_len_t length_q;
  answer_t answer2_q, answer_q;
  logic granted;
  dma_addr_t dma_addr;

  mrc_key_check #(.Keys(32), .DmaAddrWidth(AddrWidth), .RemoteWrite(RemoteWrite)) dut (
    .*, .granted_o(granted), .dma_addr_o(dma_addr)
  );

  always_ff @(posedge clk_i) begin
    valid_q <= rst_i ? '0 : {valid_q[2:1], valid_i};
    {key_q, address_q, length_q} <= {key_i, address_i, length_i};
    answer2_q <= '{
        permitted: permits(dut.entry, key_q, domain_i, address_q, 16'(length_q)) &&
                   (dut.entry.rights.remote_write || !RemoteWrite),
        ends_region: !permits(dut.entry, key_q, domain_i, address_q, 16'(length_q) + 1'b1),
        wraps: address_q + 64'(length_q) < address_q,
        address: translated(dut.entry, address_q)
    };
    answer_q <= answer2_q;
  end

  `CLAIM(GrantsExactlyWhatIsPermitted, valid_q[3], granted == answer_q.permitted)
  `CLAIM(Translates, valid_q[3] && granted, dma_addr == dma_addr_t'(answer_q.address))

  `COVER(GrantsTheLastByte, valid_q[3] && granted && answer_q.ends_region)
  `COVER(RefusesAWrappingAddress, valid_q[3] && !granted && answer_q.wraps)
endmodule
