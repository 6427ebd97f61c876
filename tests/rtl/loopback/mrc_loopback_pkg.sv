// The host's memory, which the bench and all of the NIC's AXI masters share.
package mrc_loopback_pkg;
  localparam int unsigned MemoryBytes = 'h1_0000;

  logic [7:0] memory[MemoryBytes];
endpackage
