// The way to the Ethernet ports' registers, 4 KiB for each, shared by the processor and the UART
// bridge. The bridge may only read.
module mrc_port_bus import mrc_system_pkg::*; #(
  parameter int unsigned Ports = 1
) (
  input  logic             clk_i,
  input  logic             rst_i,

  input  word_access_t     cpu_access_i,
  input  logic             cpu_start_i,
  output word_answer_t     cpu_answer_o,
  input  word_access_t     bridge_access_i,
  input  logic             bridge_start_i,
  output word_answer_t     bridge_answer_o,

  output logic [11:2]      address_o,
  output logic [31:0]      data_o,
  output logic [Ports-1:0] read_o,
  output logic [Ports-1:0] write_o,
  input  logic [31:0]      data_i[Ports],
  input  logic [Ports-1:0] done_i
);
  logic cpu_waits_q, bridge_waits_q, busy_q, for_bridge_q, chosen_q, write_q, refused_q;
  logic [Ports-1:0] port_q;
  logic [19:0] address;
  logic [31:0] data_q;
  logic cpu_done_q, bridge_done_q, failed_q, choose, ends;

  assign choose = !busy_q && (cpu_waits_q || bridge_waits_q);
  assign address = bridge_waits_q ? bridge_access_i.address : cpu_access_i.address;
  assign ends = done_i != '0 || refused_q;
  assign data_o = cpu_access_i.data;
  assign cpu_answer_o = '{done: cpu_done_q, failed: failed_q, data: data_q};
  assign bridge_answer_o = '{done: bridge_done_q, failed: failed_q, data: data_q};

  always_ff @(posedge clk_i) begin
    if (cpu_start_i) cpu_waits_q <= 1'b1;
    if (bridge_start_i) bridge_waits_q <= 1'b1;
    chosen_q <= choose;
    if (choose) begin
      busy_q <= 1'b1;
      for_bridge_q <= bridge_waits_q;
      write_q <= !bridge_waits_q && cpu_access_i.write;
      if (bridge_waits_q) bridge_waits_q <= 1'b0;
      else cpu_waits_q <= 1'b0;
      address_o <= address[11:2];
      for (int port = 0; port < Ports; port++) begin
        port_q[port] <= address[19:12] == 8'(port) && !(bridge_waits_q && bridge_access_i.write);
      end
    end
    read_o    <= chosen_q && !write_q ? port_q : '0;
    write_o   <= chosen_q && write_q ? port_q : '0;
    refused_q <= chosen_q && port_q == '0;

    data_q <= data_i[0];
    for (int port = 1; port < Ports; port++) if (port_q[port]) data_q <= data_i[port];
    cpu_done_q <= ends && !for_bridge_q;
    bridge_done_q <= ends && for_bridge_q;
    failed_q <= refused_q;
    if (ends) busy_q <= 1'b0;
    if (rst_i) begin
      cpu_waits_q <= '0;
      bridge_waits_q <= '0;
      busy_q <= '0;
      chosen_q <= '0;
      refused_q <= '0;
      cpu_done_q <= '0;
      bridge_done_q <= '0;
      read_o <= '0;
      write_o <= '0;
    end
  end

  logic unused;
  assign unused = ^{bridge_access_i.data, address[1:0]};
endmodule
