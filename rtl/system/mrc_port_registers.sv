// A port's 4 KiB on the CPU's bus; firmware/network/port_registers.hpp describes them.
// An access is a pulse, and is done three cycles later. Reads change nothing.
module mrc_port_registers import mrc_system_pkg::*; (
  input  logic           clk_i,
  input  logic           rst_i,

  input  logic [11:2]    bus_addr_i,
  input  logic           bus_read_i,
  input  logic           bus_write_i,
  input  logic [31:0]    bus_wdata_i,
  output logic [31:0]    bus_rdata_o,
  output logic           bus_done_o,
  output logic           interrupt_o,

  input  logic           phy_found_i,
  input  logic [4:0]     phy_address_i,
  input  logic           phy_link_i,
  input  logic           tick_i,
  input  logic           underrun_i,
  output logic           link_up_o,

  output logic           counter_read_o,
  output logic [2:0]     counter_o,
  input  logic [31:0]    count_i,  // A cycle later.

  output cpu_index_t     index_o,
  input  logic [31:0]    ring_data_i,
  output logic [31:0]    write_data_o,
  output logic           frame_write_o,
  output cpu_index_t     head_o,
  input  cpu_index_t     tail_i,
  output logic           send_o,
  input  logic           sending_i
);
  typedef enum logic [1:0] {Status, Hold, Head, Send} register_e;

  typedef struct packed {
    logic [4:0] phy_address;
    logic       held;
    logic       underrun;
    logic       phy_found;
    logic       tick;          // This and link_changed are cleared by writing 1.
    logic       link_changed;
    logic       sending;
    logic       waiting;
    logic       link_up;
  } status_t;

  // ---- Take an access ----

  logic [11:2] address_q;
  logic read_q, write_q, in_buffer, in_counters, writes_register;
  register_e register;

  always_ff @(posedge clk_i) begin
    address_q <= bus_addr_i;
    write_data_o <= bus_wdata_i;
    read_q <= rst_i ? '0 : bus_read_i;
    write_q <= rst_i ? '0 : bus_write_i;
  end

  assign in_buffer = address_q[11];
  assign in_counters = !in_buffer && address_q[5];
  assign writes_register = write_q && address_q[11:4] == '0;
  assign register = register_e'(address_q[3:2]);
  assign index_o = address_q[10:2];
  assign counter_read_o = read_q;
  assign counter_o = address_q[4:2];
  assign frame_write_o = write_q && in_buffer;
  assign send_o = writes_register && register == Send;

  status_t status, written;
  logic held_q, tick_q, link_q, link_changed_q, waiting_q;

  assign written = status_t'(write_data_o[$bits(status_t)-1:0]);
  assign status = '{phy_address: phy_address_i, held: held_q, underrun: underrun_i,
                    phy_found: phy_found_i, tick: tick_q, link_changed: link_changed_q,
                    sending: sending_i, waiting: waiting_q, link_up: link_q};

  always_ff @(posedge clk_i) begin
    if (writes_register) begin
      if (register == Status && written.tick) tick_q <= 1'b0;
      if (register == Status && written.link_changed) link_changed_q <= 1'b0;
      if (register == Hold) held_q <= write_data_o[0];
      if (register == Head) head_o <= cpu_index_t'(write_data_o);
    end
    if (tick_i) tick_q <= 1'b1;
    if (link_q != phy_link_i) link_changed_q <= 1'b1;
    link_q      <= phy_link_i;
    link_up_o   <= link_q && !held_q;
    waiting_q   <= head_o != tail_i;
    interrupt_o <= waiting_q || tick_q || link_changed_q;
    if (rst_i) begin
      tick_q <= '0;
      link_changed_q <= '0;
      held_q <= '0;
      head_o <= '0;
      link_q <= '0;
      link_up_o <= '0;
      waiting_q <= '0;
      interrupt_o <= '0;
    end
  end

  // ---- Answer ----

  logic from_buffer_q, from_counters_q, accessed_q;

  always_ff @(posedge clk_i) begin
    from_buffer_q <= in_buffer;
    from_counters_q <= in_counters;
    bus_rdata_o <= from_buffer_q ? ring_data_i : from_counters_q ? count_i : 32'(status);
    bus_done_o <= rst_i ? '0 : accessed_q;
    accessed_q <= rst_i ? '0 : read_q || write_q;
  end

  status_t unused_written;
  assign unused_written = written;
endmodule
