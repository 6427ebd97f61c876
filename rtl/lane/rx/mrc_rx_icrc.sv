// Checks the iCRC (section 6.2.2.1) by running on through the stored value, which must leave a
// known residue. good_o follows the iCRC's beat by two cycles, and holds until two cycles after the
// next beat.
module mrc_rx_icrc import mrc_rx_pkg::*; #(
  parameter int unsigned Bytes = 64
) (
  input  logic               clk_i,

  input  logic [8*Bytes-1:0] data_i,
  input  logic               first_i,
  input  logic               icrc_i,  // This beat holds the iCRC, and is the packet's last.
  input  word_index_t        icrc_word_i,
  input  logic               ipv4_i,
  input  logic               valid_i,

  output logic               good_o
);
  localparam int unsigned Bits = 8 * Bytes;
  localparam int unsigned Words = Bytes / 4;
  localparam int unsigned MaskedBeats = (64 + Bytes - 1) / Bytes;

  // The bits that switches may change, which count as ones. Byte 0 is on the right.
  localparam logic [63:0] UdpOnes = 64'hFFFF_0000_0000_0000;
  localparam logic [63:0] BthOnes = 64'h0000_00FF_0000_0000;
  typedef logic [MaskedBeats*Bits-1:0] ones_t;
  localparam ones_t Ipv4Ones = ones_t'({BthOnes, UdpOnes, 160'hFFFF00FF_00000000_0000FF00});
  localparam ones_t Ipv6Ones = ones_t'({BthOnes, UdpOnes, 320'hFF000000_FFFFFF0F});

  // The zeros that fill the last beat move the residue on, so it depends on where the iCRC was.
  function automatic logic [Words-1:0][31:0] residues();
    logic [31:0] crc = 32'hDEBB20E3;
    for (int w = Words - 1; w >= 0; w--) begin
      residues[w] = crc;
      for (int i = 0; i < 32; i++) crc = (crc >> 1) ^ (crc[0] ? 32'hEDB88320 : '0);
    end
  endfunction

  localparam logic [Words-1:0][31:0] Residues = residues();

  logic [MaskedBeats-1:0] at_q;
  logic [Bits-1:0] data_q;
  logic [4:0] icrc_word_q;
  logic [31:0] residue_q;
  logic valid_q, first_q;

  always_ff @(posedge clk_i) begin
    valid_q <= valid_i;
    if (valid_i) begin : mask
      logic [MaskedBeats-1:0] at;
      logic [Bits-1:0] data;
      logic [4:0] icrc_word;

      at        = first_i ? MaskedBeats'(1) : at_q;
      icrc_word = 5'(icrc_word_i) & 5'(Words - 1);
      data      = data_i;
      for (int b = 0; b < MaskedBeats; b++) begin
        if (at[b]) data |= ipv4_i ? Ipv4Ones[Bits*b+:Bits] : Ipv6Ones[Bits*b+:Bits];
      end
      if (icrc_i) for (int w = 1; w < Words; w++) if (5'(w - 1) >= icrc_word) data[32*w+:32] = '0;

      at_q        <= at << 1;
      data_q      <= data;
      first_q     <= first_i;
      icrc_word_q <= icrc_word;
    end
    if (valid_q) residue_q <= Residues[32'(icrc_word_q)%Words];
  end

  logic [31:0] crc;
  logic unused_done;

  mrc_crc32 #(.Bytes(Bytes), .Rewind(1'b0)) u_crc (
    .clk_i,
    .valid_i(valid_q), .first_i(first_q), .last_i(1'b0), .data_i(data_q), .words_i('0),
    .done_o(unused_done), .crc_o(crc)
  );

  assign good_o = crc == residue_q;

  word_index_t unused_icrc_word;
  assign unused_icrc_word = icrc_word_i;
endmodule
