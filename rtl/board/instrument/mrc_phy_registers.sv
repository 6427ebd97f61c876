// The word through which firmware reads and writes one PHY, and hears that it needs looking at.
module mrc_phy_registers import mrc_ethernet_pkg::*; (
  input  logic         clk_i,
  input  logic         rst_i,

  input  logic         write_i,
  input  logic [31:0]  data_i,
  output logic [31:0]  data_o,
  output logic         interrupt_o,

  output phy_command_t command_o,
  input  phy_report_t  report_i
);
  typedef struct packed {
    logic        busy;    // Writing 1 starts an access, unless one is under way.
    logic        write;
    logic        tick;    // This and `fresh` are cleared by writing 1.
    logic        fresh;   // The PHY has just been found.
    logic        found;
    logic [5:0]  reserved;
    logic [4:0]  number;
    logic [15:0] value;
  } word_t;

  word_t written;
  logic tick_q, fresh_q, found_q;

  assign written = data_i;
  assign data_o = word_t'{busy: command_o.valid, tick: tick_q, fresh: fresh_q, found: found_q,
                          value: report_i.value, default: '0};
  assign interrupt_o = tick_q || fresh_q;

  always_ff @(posedge clk_i) begin
    if (write_i && !command_o.valid) begin
      command_o <= '{valid: written.busy, write: written.write, number: written.number,
                     value: written.value};
    end
    if (report_i.done) command_o.valid <= 1'b0;

    found_q <= report_i.found;
    if (write_i && written.tick) tick_q <= 1'b0;
    if (write_i && written.fresh) fresh_q <= 1'b0;
    if (report_i.tick) tick_q <= 1'b1;
    if (report_i.found && !found_q) fresh_q <= 1'b1;
    if (rst_i) begin
      command_o.valid <= '0;
      tick_q <= '0;
      fresh_q <= '0;
      found_q <= '0;
    end
  end

  logic unused;
  assign unused = ^{written.found, written.reserved};
endmodule
