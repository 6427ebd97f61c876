// The sizes of the engines in their benches.
package mrc_bench_pkg;
  // Enough for block RAM, which returns a wrong word when a read meets a write.
  localparam int unsigned Qps = 32;
  // 256 slots for each QP, and one window of the largest size.
  localparam int unsigned WindowSlots = 16384;
endpackage
