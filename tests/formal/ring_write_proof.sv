`include "proof.svh"

// The ring master's write channels. The RTL's own assertions are that address and data are held.
module ring_write_proof import mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned RingBytes = 4,
  parameter int unsigned BackToBack = 0
) (
  input logic            clk_i,
  input settings_write_t cq_write_i,
  input init_t           init_i,
  input cq_doorbell_t    consumer_i,
  input outcome_t        outcome_i,
  input event_write_t    event_i,
  input logic            event_valid_i,
  input logic            consumer_valid_i, outcome_valid_i, awready_i, wready_i, written_room_i
);
  localparam int unsigned BurstBytes = RingBytes < 16 ? 16 : RingBytes;

  `RESET_FIRST

  logic [15:0] awaddr;
  logic [7:0] awlen, beat_q;
  logic [RingBytes-1:0] wstrb;
  logic [3:0] addresses_owed_q, bursts_owed_q;
  logic awvalid, wlast, wvalid, completed, event_ready, begun;
  logic [7:0] last_beat;

  mrc_completion_writer #(
    .Cqs(32), .RingBytes(RingBytes), .DmaAddrWidth(16), .BackToBack(BackToBack != 0)
  ) dut (
    .*, .event_ready_o(event_ready), .outcome_ready_o(),
    .awaddr_o(awaddr), .awlen_o(awlen), .awvalid_o(awvalid),
    .wdata_o(), .wstrb_o(wstrb), .wlast_o(wlast), .wvalid_o(wvalid),
    .written_o(), .written_valid_o(), .completed_o(completed), .dropped_o()
  );

  assign begun = completed || (event_valid_i && event_ready);
  assign last_beat = dut.data.is_event ? 0 : BurstBytes / RingBytes - 1;

  always_ff @(posedge clk_i) begin
    if (wvalid && wready_i) beat_q <= wlast ? '0 : beat_q + 1'b1;
    addresses_owed_q <= addresses_owed_q + begun - (awvalid && awready_i);
    bursts_owed_q <= bursts_owed_q + begun - (wvalid && wready_i && wlast);
    if (rst_i) {beat_q, addresses_owed_q, bursts_owed_q} <= '0;
  end

  `CLAIM(AlignedSoInItsPage, awvalid,
         dut.address.is_event
             ? awaddr[$clog2(RingBytes)-1:0] == '0 && awlen == 0
             : awaddr[$clog2(BurstBytes)-1:0] == '0 && awlen == BurstBytes / RingBytes - 1)
  `CLAIM(LastEndsEachBurst, wvalid, wlast == (beat_q == last_beat))
  `CLAIM(DataIsAsLongAsItsAddressSays, wvalid && awvalid, last_beat == awlen)
  `CLAIM(OneBurstForEachCompletion, 1'b1,
         addresses_owed_q == dut.unused_addresses && bursts_owed_q == dut.unused_entries &&
         awvalid == (addresses_owed_q != 0) && wvalid == (bursts_owed_q != 0))
  `HELD(assert, FramingHeld, wvalid, wready_i, {wstrb, wlast})
  `LEMMA(CountsBeats, 1'b1, beat_q == dut.beat_q && beat_q <= (wvalid ? last_beat : 0))

  if (BackToBack != 0) begin : gen_queues
    `FIFO_LEMMA(Addresses, dut.u_addresses)
    `FIFO_LEMMA(Entries, dut.u_entries)
  end

  `COVER(DataEndsBeforeItsAddress, awvalid && !wvalid)
endmodule
