// Checks a key, its domain, rights and bounds, and turns the address into a DMA address.
// One access a cycle; the answer comes three cycles later.
module mrc_key_check import mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned Keys         = 2048,
  parameter int unsigned DmaAddrWidth = 48,
  parameter bit          RemoteWrite  = 1'b0
) (
  input  logic            clk_i,
  input  settings_write_t key_write_i,

  input  logic            valid_i,
  input  logic [31:0]     key_i,
  input  logic [63:0]     address_i,
  input  payload_len_t    length_i,
  input  logic [15:0]     domain_i,  // One cycle after the others, as it comes from a table too.

  output logic            granted_o,
  output dma_addr_t       dma_addr_o
);
  typedef logic [DmaAddrWidth-1:0] addr_t;

  key_settings_t entry;

  mrc_settings_table #(
    .entry_t(key_settings_t), .index_t(entry_index_t), .Depth(Keys), .Enables(32'h01),
    .Words(32'hFE)
  ) u_keys (
    .clk_i, .write_i(key_write_i),
    .read_i(valid_i), .read_index_i(entry_index_t'(key_i)), .entry_o(entry)
  );

  logic [2:1] valid_q;
  logic [31:0] key_q;
  logic [63:0] address_q;
  payload_len_t length_q;

  // The top bits borrow when the access starts below the region, or is longer than it.
  logic [64:0] offset_q;
  logic [DmaAddrWidth:0] last_offset_q;
  addr_t base_q;
  logic owned_q;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[1], valid_i};
    if (valid_i) begin
      key_q <= key_i;
      address_q <= address_i;
      length_q <= length_i;
    end

    if (valid_q[1]) begin
      owned_q <= entry.rights.enable && entry.key == key_q && entry.rights.domain == domain_i &&
                 (entry.rights.remote_write || !RemoteWrite);
      offset_q <= {1'b0, address_q} - {1'b0, entry.start_high, entry.start_low};
      last_offset_q <= {1'b0, addr_t'({entry.length_high, entry.length_low})} -
                       (DmaAddrWidth + 1)'(length_q);
      base_q <= addr_t'({entry.dma_high, entry.dma_low});
    end

    if (valid_q[2]) begin
      granted_o <= owned_q && offset_q[64:DmaAddrWidth] == '0 && !last_offset_q[DmaAddrWidth] &&
                   addr_t'(offset_q) <= addr_t'(last_offset_q);
      dma_addr_o <= dma_addr_t'(addr_t'(base_q + addr_t'(offset_q)));
    end
  end
endmodule
