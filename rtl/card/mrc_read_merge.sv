`include "mrc_assert.svh"

// Joins the read channels of several AXI4 masters: an address and a beat in every cycle.
//
// Each master has its number as its ID, so the slave may reorder and interleave their data. No
// master may hold back its data for long, since all share one queue. No output towards the slave
// depends combinationally on an input.
module mrc_read_merge import mrc_card_pkg::*; #(
  parameter int unsigned Masters = 3,
  parameter int unsigned Reads   = 32  // Bursts that may be outstanding at the slave.
) (
  input  logic                clk_i,
  input  logic                rst_i,

  input  card_read_request_t  request_i [Masters],
  output card_read_response_t response_o[Masters],

  output card_read_request_t  request_o,
  output axi_id_t             request_id_o,
  input  card_read_response_t response_i,
  input  axi_id_t             response_id_i
);
  if (Reads < 1) begin : gen_bad_reads
    $error("Reads must be at least 1");
  end

  typedef struct packed {axi_id_t id; card_ar_t ar;} address_t;
  typedef struct packed {axi_id_t id; card_r_t r;} data_t;

  logic [Masters-1:0] asking, grant, taking;
  logic [$clog2(Masters)-1:0] chosen;
  logic [$clog2(Reads+1)-1:0] outstanding_q;
  logic [1:0] unused_addresses, unused_beats;
  address_t new_address, address;
  data_t new_data, data;
  logic address_room, address_valid, data_room, data_valid, room, begins, ends;

  for (genvar master = 0; master < Masters; master++) begin : gen_master
    logic mine;

    assign mine = data.id == axi_id_t'(master);
    assign asking[master] = request_i[master].ar_valid;
    assign taking[master] = mine && request_i[master].r_ready;
    assign response_o[master] = '{ar_ready: grant[master] && room, r_valid: data_valid && mine,
                                  r: data.r};
  end

  assign room = address_room && 32'(outstanding_q) != Reads;
  assign begins = room && asking != '0;
  assign ends = response_i.r_valid && data_room && response_i.r.last;

  mrc_arbiter #(.Inputs(Masters)) u_arbiter (
    .clk_i, .rst_i, .request_i(asking), .grant_o(grant), .index_o(chosen), .taken_i(begins)
  );

  always_ff @(posedge clk_i) begin
    if (begins != ends) outstanding_q <= outstanding_q + (ends ? '1 : $bits(outstanding_q)'(1));
    if (rst_i) outstanding_q <= '0;
  end

  assign new_address = '{id: axi_id_t'(chosen), ar: request_i[chosen].ar};
  assign new_data = '{id: response_id_i, r: response_i.r};

  mrc_fifo #(.data_t(address_t), .Depth(2)) u_addresses (
    .clk_i, .rst_i, .in_i(new_address), .in_valid_i(begins), .in_ready_o(address_room),
    .out_o(address), .out_valid_o(address_valid), .out_ready_i(response_i.ar_ready),
    .count_o(unused_addresses)
  );

  mrc_fifo #(.data_t(data_t), .Depth(2)) u_data (
    .clk_i, .rst_i, .in_i(new_data), .in_valid_i(response_i.r_valid), .in_ready_o(data_room),
    .out_o(data), .out_valid_o(data_valid), .out_ready_i(taking != '0), .count_o(unused_beats)
  );

  assign request_o = '{ar_valid: address_valid, r_ready: data_room, ar: address.ar};
  assign request_id_o = address.id;

  `MRC_ASSERT_IF(DataWasAskedFor, response_i.r_valid,
                 outstanding_q != '0 && 32'(response_id_i) < Masters)
endmodule
