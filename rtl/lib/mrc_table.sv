// State in RAM, read one cycle after it is addressed. A table has one writer; any
// other engine that needs it keeps a copy, fed by the same writes. The data stays until the next
// read, or until its entry is written.
module mrc_table #(
  parameter type         data_t  = logic [31:0],
  parameter int unsigned Depth   = 1024,
  // Bits beyond Depth are ignored. A default of `logic` would stop Verilator 5.020.
  parameter type         index_t = bit [$clog2(Depth)-1:0],
  // A read sees a write of the same cycle. Without this, such a read is undefined.
  parameter bit          Forward = 1'b1,
  // Writes land a cycle late, which gives them time to cross the chip. That suits a copy whose
  // reader is woken after each write, since a wake takes longer.
  parameter bit          Late    = 1'b0
) (
  input  logic   clk_i,

  input  logic   write_i,
  input  index_t write_index_i,
  input  data_t  write_data_i,

  input  logic   read_i,
  input  index_t read_index_i,
  output data_t  data_o
);
  localparam int unsigned AddrWidth = $clog2(Depth);
  localparam int unsigned LutRamDepth = 16;  // A block RAM would be 97% empty.

  logic [AddrWidth-1:0] write_addr, read_addr;
  logic write;
  data_t written;

  if (Late) begin : gen_late
    always_ff @(posedge clk_i) begin
      write <= write_i;
      if (write_i) begin
        write_addr <= AddrWidth'(write_index_i);
        written    <= write_data_i;
      end
    end
  end else begin : gen_prompt
    assign write = write_i;
    assign write_addr = AddrWidth'(write_index_i);
    assign written = write_data_i;
  end

  assign read_addr = AddrWidth'(read_index_i);

  if (Depth <= LutRamDepth) begin : gen_shallow
    // Registering the address, and not the data, forwards a write for nothing.
    (* ram_style = "distributed" *) logic [$bits(data_t)-1:0] memory[Depth];
    logic [AddrWidth-1:0] read_addr_q;

    always_ff @(posedge clk_i) begin
      if (write) memory[write_addr] <= written;
      if (read_i) read_addr_q <= read_addr;
    end
    assign data_o = memory[read_addr_q];
  end else begin : gen_deep
    data_t stored;

    mrc_ram #(.data_t(data_t), .Depth(Depth)) u_ram (
      .clk_i,
      .write_i(write), .write_addr_i(write_addr), .write_data_i(written),
      .read_i, .read_addr_i(read_addr), .read_data_o(stored)
    );

    if (Forward) begin : gen_forward
      logic  collided_q;
      data_t written_q;

      always_ff @(posedge clk_i) begin
        if (read_i) begin
          collided_q <= write && write_addr == read_addr;
          written_q  <= written;
        end
      end
      assign data_o = collided_q ? written_q : stored;
    end else begin : gen_plain
      assign data_o = stored;
    end
  end

  logic unused_index_bits;
  assign unused_index_bits = ^{write_index_i, read_index_i};
endmodule
