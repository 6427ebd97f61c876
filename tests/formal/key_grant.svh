// What a key permits, in arithmetic that cannot overflow. A region's length is at most AddrWidth
// bits.
function automatic logic permits(mrc_regs_pkg::key_settings_t entry, logic [31:0] key,
                                 logic [15:0] domain, logic [63:0] address, logic [15:0] length);
  logic [65:0] start = 66'({entry.start_high, entry.start_low});
  logic [65:0] size = 66'(AddrWidth'({entry.length_high, entry.length_low}));
  return entry.rights.enable && entry.key == key && entry.rights.domain == domain &&
         66'(address) >= start && 66'(address) - start + 66'(length) <= size;
endfunction

function automatic logic [AddrWidth-1:0] translated(mrc_regs_pkg::key_settings_t entry,
                                                    logic [63:0] address);
  return {entry.dma_high, entry.dma_low} + (address - {entry.start_high, entry.start_low});
endfunction
