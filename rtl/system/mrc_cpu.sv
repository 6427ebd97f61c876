// The processor that runs the firmware: PicoRV32, its RAM, and its way to registers.
//
//   0x0000_0000  RAM                 0x8000_0000  The Ethernet ports
//   0x4000_0000  The NIC's port 1    0xC000_0000  The interrupts, to be polled
module mrc_cpu import mrc_system_pkg::*; #(
  parameter int unsigned RamBytes   = 49152,
  parameter              RamFile    = "",
  // More RAM, after the first. It takes no image, so it can be UltraRAM. 0 or a power of two.
  parameter int unsigned BlankBytes = 0,
  parameter int unsigned Interrupts = 2
) (
  input  logic                  clk_i,
  input  logic                  rst_i,

  output word_access_t          access_o,
  output logic                  nic_start_o,
  input  word_answer_t          nic_answer_i,
  output logic                  port_start_o,
  input  word_answer_t          port_answer_i,
  input  logic [Interrupts-1:0] interrupts_i,

  output logic                  stopped_o  // By an illegal instruction or a misaligned access.
);
  typedef enum logic [1:0] {Ram, Nic, Port, Pending} region_e;

  logic [31:0] address, write_data, ram_data, device_data_q;
  logic [3:0] strobes;
  logic valid, begun_q, begins, ram_read_q, ready_q, from_ram_q;
  region_e region;

  // These start low, or the first edges, which come before any reset, could write over the image.
  logic [3:0] ram_strobes_q = '0;
  logic running_q = 1'b0;

  // The firmware's few divisions are done in software, and the slower ALU keeps the paths short.
  /* verilator lint_off PINMISSING */
  picorv32 #(
    .COMPRESSED_ISA(1), .ENABLE_MUL(1), .ENABLE_COUNTERS(0), .ENABLE_COUNTERS64(0),
    .TWO_CYCLE_COMPARE(1), .TWO_CYCLE_ALU(1)
  ) u_core (
    .clk(clk_i), .resetn(running_q), .trap(stopped_o),
    .mem_valid(valid), .mem_ready(ready_q), .mem_addr(address), .mem_wdata(write_data),
    .mem_wstrb(strobes), .mem_rdata(from_ram_q ? ram_data : device_data_q),
    .pcpi_wr(1'b0), .pcpi_rd(32'b0), .pcpi_wait(1'b0), .pcpi_ready(1'b0), .irq(32'b0)
  );
  /* verilator lint_on PINMISSING */

  localparam int unsigned WordWidth = $clog2(RamBytes / 4);

  logic [31:0] image_data;
  logic in_blank;

  mrc_byte_ram #(.Words(RamBytes / 4), .InitFile(RamFile)) u_ram (
    .clk_i,
    .write_strobes_i(in_blank ? '0 : ram_strobes_q), .write_addr_i(address[2+:WordWidth]),
    .write_data_i(write_data), .read_addr_i(address[2+:WordWidth]), .read_data_o(image_data)
  );

  if (BlankBytes == 0) begin : gen_one_ram
    assign in_blank = 1'b0;
    assign ram_data = image_data;
  end else begin : gen_two_rams
    logic [31:0] blank_data;

    // Any BlankBytes of consecutive addresses differ in their low bits, wherever they start.
    mrc_wide_ram #(.Words(BlankBytes / 4)) u_blank (
      .clk_i, .write_strobes_i(in_blank ? ram_strobes_q : '0),
      .addr_i(address[2+:$clog2(BlankBytes/4)]), .write_data_i(write_data), .read_data_o(blank_data)
    );

    always_ff @(posedge clk_i) in_blank <= address[29:0] >= 30'(RamBytes);
    assign ram_data = in_blank ? blank_data : image_data;
  end

  assign region = region_e'(address[31:30]);
  assign begins = valid && !begun_q;
  assign access_o = '{write: strobes != '0, address: address[19:0], data: write_data};

  always_ff @(posedge clk_i) begin
    running_q     <= !rst_i;
    begun_q       <= valid && !ready_q;
    from_ram_q    <= region == Ram;
    ram_read_q    <= begins && region == Ram;
    ram_strobes_q <= begins && region == Ram ? strobes : '0;
    nic_start_o   <= begins && region == Nic;
    port_start_o  <= begins && region == Port;
    ready_q <= ram_read_q || nic_answer_i.done || port_answer_i.done ||
               (begins && region == Pending);
    device_data_q <= region == Pending ? 32'(interrupts_i) :
                     region == Port    ? port_answer_i.data : nic_answer_i.data;
    if (!running_q) begin
      begun_q <= '0;
      ram_read_q <= '0;
      ram_strobes_q <= '0;
      nic_start_o <= '0;
      port_start_o <= '0;
      ready_q <= '0;
    end
  end

  logic unused;
  assign unused = ^{address[29:20], nic_answer_i.failed, port_answer_i.failed};
endmodule
