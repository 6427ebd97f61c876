// A table that is too large to be read in one cycle. Each cycle of Latency beyond the first adds a
// rank of registers: the RAMs' own output registers, then one before the RAMs, which gives the
// addresses time to reach them all, then one after the gates that join them.
//
// A read sees every write of an earlier cycle. Its data stays until that of the next read comes.
module mrc_large_table #(
  parameter type         data_t  = logic [31:0],
  parameter int unsigned Depth   = 8192,
  // Bits beyond Depth are ignored. A default of `logic` would stop Verilator 5.020.
  parameter type         index_t = bit [$clog2(Depth)-1:0],
  parameter int unsigned Latency = 2,
  // A read sees a write of the same cycle. Without this, such a read is undefined.
  parameter bit          Forward = 1'b0
) (
  input  logic   clk_i,

  input  logic   write_i,
  input  index_t write_index_i,
  input  data_t  write_data_i,

  input  logic   read_i,
  input  index_t read_index_i,
  output data_t  data_o
);
  if (Latency < 2 || Latency > 4) begin : gen_bad_latency
    $error("Latency must be 2 to 4");
  end

  // An UltraRAM is 4,096 words of 72 bits. Narrow words would waste most of it.
  localparam int unsigned UltraDepth = 4096, LeastUltraWidth = 18;
  localparam bit Ultra = Depth >= UltraDepth && $bits(data_t) >= LeastUltraWidth;
  localparam int unsigned BankDepth = Ultra ? UltraDepth : Depth;
  localparam int unsigned Banks = Depth / BankDepth;

  typedef logic [$clog2(Depth)-1:0] addr_t;
  typedef logic [$clog2(BankDepth)-1:0] row_t;
  typedef logic [(Banks > 1 ? $clog2(Banks) : 1)-1:0] bank_t;

  function automatic bank_t bank_of(addr_t addr);
    return bank_t'(addr >> $bits(row_t));
  endfunction

  // Tables that share an address must not share its register.
  (* keep *) addr_t write_addr, read_addr;
  data_t written;
  logic write, read;

  if (Latency > 2) begin : gen_input_register
    (* keep *)
    always_ff @(posedge clk_i) begin
      write <= write_i;
      read  <= read_i;
      if (write_i) begin
        write_addr <= addr_t'(write_index_i);
        written    <= write_data_i;
      end
      if (read_i) read_addr <= addr_t'(read_index_i);
    end
  end else begin : gen_direct_input
    assign write = write_i;
    assign write_addr = addr_t'(write_index_i);
    assign written = write_data_i;
    assign read = read_i;
    assign read_addr = addr_t'(read_index_i);
  end

  (* ram_style = "registers" *) data_t outputs_q[Banks];
  data_t written1_q, written2_q;
  bank_t bank1_q;
  logic read1_q, collided1_q, collided2_q;

  for (genvar bank = 0; bank < Banks; bank++) begin : gen_bank
    data_t stored;

    mrc_ram #(.data_t(data_t), .Depth(BankDepth), .Ultra(Ultra)) u_ram (
      .clk_i,
      .write_i(write && bank_of(write_addr) == bank_t'(bank)),
      .write_addr_i(row_t'(write_addr)), .write_data_i(written),
      .read_i(read && bank_of(read_addr) == bank_t'(bank)),
      .read_addr_i(row_t'(read_addr)), .read_data_o(stored)
    );

    // The other banks give zeros, since an OR of many is a third of the size of a multiplexer.
    always_ff @(posedge clk_i) begin
      if (read1_q) outputs_q[bank] <= Banks == 1 || bank1_q == bank_t'(bank) ? stored : '0;
    end
  end

  always_ff @(posedge clk_i) begin
    read1_q <= read;
    if (read) begin
      bank1_q     <= bank_of(read_addr);
      collided1_q <= write && write_addr == read_addr;
      written1_q  <= written;
    end
    if (read1_q) begin
      collided2_q <= collided1_q;
      written2_q  <= written1_q;
    end
  end

  if (Latency > 3) begin : gen_joined_register
    logic read2_q;

    always_ff @(posedge clk_i) begin
      read2_q <= read1_q;
      if (read2_q) begin : join_banks
        data_t joined;
        joined = '0;
        for (int bank = 0; bank < Banks; bank++) joined |= outputs_q[bank];
        data_o <= Forward && collided2_q ? written2_q : joined;
      end
    end
  end else begin : gen_direct_output
    always_comb begin
      data_o = '0;
      for (int bank = 0; bank < Banks; bank++) data_o |= outputs_q[bank];
      if (Forward && collided2_q) data_o = written2_q;
    end
  end

  logic unused_index_bits;
  assign unused_index_bits = ^{write_index_i, read_index_i};
endmodule
