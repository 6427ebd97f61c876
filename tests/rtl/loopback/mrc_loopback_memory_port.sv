// An AXI4 slave on the host's memory. It takes one read burst and one write burst at a time.
module mrc_loopback_memory_port import mrc_loopback_pkg::*; #(
  parameter int unsigned Bytes     = 4,
  parameter int unsigned AddrWidth = 32
) (
  input  logic                 clk_i,
  input  logic                 rst_i,

  input  logic [AddrWidth-1:0] araddr_i,
  input  logic [7:0]           arlen_i,
  input  logic                 arvalid_i,
  output logic                 arready_o,
  output logic [8*Bytes-1:0]   rdata_o,
  output logic                 rlast_o,
  output logic                 rvalid_o,
  input  logic                 rready_i,

  input  logic [AddrWidth-1:0] awaddr_i,
  input  logic [7:0]           awlen_i,
  input  logic                 awvalid_i,
  output logic                 awready_o,
  input  logic [8*Bytes-1:0]   wdata_i,
  input  logic [Bytes-1:0]     wstrb_i,
  input  logic                 wlast_i,
  input  logic                 wvalid_i,
  output logic                 wready_o,
  output logic                 bvalid_o,
  input  logic                 bready_i
);
  function automatic int unsigned burst_start(logic [AddrWidth-1:0] address, logic [7:0] length);
    if (address > AddrWidth'(MemoryBytes - (32'(length) + 1) * Bytes)) begin
      $fatal(1, "A burst at %h leaves the memory", address);
    end
    return 32'(address);
  endfunction

  int unsigned read_address_q, write_address_q;
  logic [7:0] reads_left_q, writes_left_q;
  logic reading_q;

  assign arready_o = !reading_q;
  assign awready_o = !wready_o && !bvalid_o;

  always_ff @(posedge clk_i) begin
    if (!rst_i && arvalid_i && arready_o) begin
      read_address_q <= burst_start(araddr_i, arlen_i);
      reads_left_q   <= arlen_i;
      reading_q      <= 1'b1;
    end
    if (!rvalid_o || rready_i) begin
      rvalid_o <= reading_q;
      if (reading_q) begin
        for (int i = 0; i < Bytes; i++) rdata_o[8*i+:8] <= memory[read_address_q+i];
        rlast_o        <= reads_left_q == '0;
        reading_q      <= reads_left_q != '0;
        reads_left_q   <= reads_left_q - 1'b1;
        read_address_q <= read_address_q + Bytes;
      end
    end
    if (rst_i) {reading_q, rvalid_o} <= '0;
  end

  always @(posedge clk_i) begin
    if (bready_i) bvalid_o <= 1'b0;
    if (!rst_i && awvalid_i && awready_o) begin
      write_address_q <= burst_start(awaddr_i, awlen_i);
      writes_left_q   <= awlen_i;
      wready_o        <= 1'b1;
    end
    if (!rst_i && wvalid_i && wready_o) begin
      if (wlast_i != (writes_left_q == '0)) $fatal(1, "wlast is not on a burst's last beat");
      for (int i = 0; i < Bytes; i++) if (wstrb_i[i]) memory[write_address_q+i] = wdata_i[8*i+:8];
      wready_o        <= !wlast_i;
      bvalid_o        <= wlast_i;
      writes_left_q   <= writes_left_q - 1'b1;
      write_address_q <= write_address_q + Bytes;
    end
    if (rst_i) {wready_o, bvalid_o} <= '0;
  end
endmodule
