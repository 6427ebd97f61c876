`include "proof.svh"

// The ring master's read address channel. Each read is up to four requests of 128 bytes.
module ring_read_proof import mrc_core_pkg::*, mrc_requester_pkg::*; (
  input logic            clk_i,
  input settings_write_t qp_write_i,
  input doorbell_t       doorbell_i,
  input index_write_t    released_i,
  input fetch_t          refetch_i,
  input logic            refetch_valid_i, arready_i, fetch_ready_i
);
  `RESET_FIRST

  logic [12:0] araddr;
  logic [7:0] arlen;
  logic arvalid;

  mrc_request_fetcher #(.Qps(2), .DmaAddrWidth(13), .InFlight(8)) dut (
    .*, .init_i('0), .epoch_i(1'b0), .doorbell_room_o(), .released_room_o(), .refetch_ready_o(),
    .araddr_o(araddr), .arlen_o(arlen), .arvalid_o(arvalid),
    .fetch_o(), .fetch_valid_o(), .begun_o(), .idle_o()
  );

  `CLAIM(StaysInItsPage, dut.u_addresses.push_i, 3'(dut.line_q[1:0]) + 3'(dut.s3_q.more) < 3'd4)
  `CLAIM(ReadsWholeRequests, arvalid, araddr[6:0] == '0 && arlen[0] && arlen < 8)
  `CLAIM(LosesNoRead, dut.u_addresses.push_i, dut.u_addresses.in_ready && dut.u_fetches.in_ready)
  `HELD(assert, AddressHeld, arvalid, arready_i, {araddr, arlen})
  `FIFO_LEMMA(Addresses, dut.u_addresses.u_fifo)
  `FIFO_LEMMA(Fetches, dut.u_fetches.u_fifo)

  `COVER(Stalls, AddressHeld_stalled_q && arready_i)
endmodule
