// Fills a new receive window's bitmaps, a word a cycle, so that nothing from its first PSN on has
// arrived.
module mrc_window_init import mrc_wire_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*; (
  input  logic          clk_i,
  input  init_t         init_i,
  output bitmap_write_t write_o
);
  span_t span;
  psn_t psn;

  assign span = '{base: init_i.receive_window.base, size_log: init_i.receive_window.size_log};
  assign psn = init_i.receive_psn + psn_t'({init_i.step, 5'b0});

  always_ff @(posedge clk_i) begin
    write_o.valid <= init_i.receive && init_i.receive_window.enable &&
                     (init_i.step[6:2] >> span.size_log) == '0;
    if (init_i.receive) begin
      write_o.index <= span_word(span, window_index_t'(psn));
      // The bits below the first PSN belong to the far end of the window, one lap on.
      write_o.word <= {32{span_lap(span.size_log, psn)}} ^
                      bits_from(init_i.step == '0 ? psn[4:0] : '0);
    end
  end

  logic unused;
  assign unused = ^{
      init_i.hold, init_i.send, init_i.cq, init_i.index, init_i.send_psn, init_i.send_numbers,
      init_i.receive_numbers
  };
endmodule
