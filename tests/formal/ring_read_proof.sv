`include "proof.svh"

// The ring master's read address channel. Each read is one request of 128 bytes.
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
  logic arvalid;

  mrc_request_fetcher #(.Qps(2), .DmaAddrWidth(13), .InFlight(8)) dut (
    .*, .init_i('0), .epoch_i(1'b0), .doorbell_room_o(), .released_room_o(), .refetch_ready_o(),
    .araddr_o(araddr), .arvalid_o(arvalid), .fetch_o(), .fetch_valid_o(), .begun_o(), .idle_o()
  );

  `CLAIM(AlignedSoInItsPage, arvalid, araddr[6:0] == '0)
  `CLAIM(LosesNoRead, dut.u_addresses.push_i, dut.u_addresses.in_ready && dut.u_fetches.in_ready)
  `HELD(assert, AddressHeld, arvalid, arready_i, araddr)
  `FIFO_LEMMA(Addresses, dut.u_addresses.u_fifo)
  `FIFO_LEMMA(Fetches, dut.u_fetches.u_fifo)

  `COVER(Stalls, AddressHeld_stalled_q && arready_i)
endmodule
