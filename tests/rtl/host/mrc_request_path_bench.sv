// A send request's way from its doorbell to a lane: mrc_request_fetcher, mrc_request_cache and
// mrc_packet_builder. In place of the segmenter, each request becomes one packet as it is loaded.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_request_path_bench
  import mrc_lane_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*, mrc_bench_pkg::*;
(
  input  logic         clk_i, rst_i, write_i,
  input  int unsigned  address_i, data_i,
  output logic         busy_o, idle_o,

  input  logic         key_write_i,  // Of data_i, to word address_i of key 0.
  input  logic         doorbell_i, refetch_valid_i,
  input  int unsigned  qp_i, msn_i,
  output logic         refetch_ready_o,

  output logic         arvalid_o, rready_o,
  output int unsigned  araddr_o, arlen_o,
  input  logic         arready_i, rvalid_i, rlast_i, rerror_i,
  input  logic [511:0] rdata_i,

  input  logic         lane_ready_i,
  output logic         packet_valid_o, fragment_valid_o, inline_valid_o,
  output logic         rtx_o, is_inline_o, last_o,
  output int unsigned  qp_o, msn_o, va_o, length_o, fragment_addr_o, fragment_length_o, outcome_o,
  output logic [255:0] inline_row_o
);
  settings_write_t qp_write, option_write, key_write;
  init_t init;
  logic epoch;

  mrc_bench_firmware u_firmware (
    .qp_write_o(qp_write), .option_write_o(option_write), .init_o(init), .epoch_o(epoch), .*
  );

  doorbell_t doorbell;
  fetch_t refetch, fetch, loaded;
  index_write_t released;
  summary_t summary;
  job_t new_job, job;
  cache_place_t place;
  tx_packet_t packet;
  tx_cookie_t cookie;
  tx_fragment_t fragment;
  plane_t planes[3];
  logic [511:0] row;
  logic doorbell_room, released_room, fetch_valid, fetch_ready, begun, loaded_valid, read;
  logic job_room, job_valid, job_ready;
  logic [3:0] idle;

  always_comb begin
    {refetch, new_job} = '0;
    key_write = '{valid: key_write_i, clear: 1'b0, index: '0, word: address_i, data: data_i};
    doorbell = '{valid: doorbell_i, write: 1'b1, qp: qp_i, posted: msn_i};

    refetch.qp = qp_i;
    refetch.msn = msn_i;
    refetch.entry = msn_i % 8;

    new_job.qp = loaded.qp;
    new_job.identity.msn = loaded.msn;
    new_job.releases = !loaded.resend;
    new_job.rtx = loaded.resend;
    new_job.mtu_log = 4;
    new_job.entry = loaded.entry;
    new_job.is_inline = summary.is_inline;
    new_job.last_gather = summary.last_gather;
    new_job.outcome = summary.outcome;
  end

  mrc_request_fetcher #(.Qps(Qps), .DmaAddrWidth(32)) u_fetcher (
    .clk_i, .rst_i, .qp_write_i(qp_write), .init_i(init), .epoch_i(epoch),
    .doorbell_i(doorbell), .doorbell_room_o(doorbell_room),
    .released_i(released), .released_room_o(released_room),
    .refetch_i(refetch), .refetch_valid_i, .refetch_ready_o,
    .araddr_o, .arlen_o(arlen_o[7:0]), .arvalid_o, .arready_i,
    .fetch_o(fetch), .fetch_valid_o(fetch_valid), .fetch_ready_i(fetch_ready),
    .begun_o(begun), .idle_o(idle[0])
  );

  mrc_request_cache #(.CacheEntries(128 * Qps), .ResendEntries(8)) u_cache (
    .clk_i, .rst_i, .room_i(job_room && !init.hold),
    .fetch_i(fetch), .fetch_valid_i(fetch_valid), .fetch_ready_o(fetch_ready),
    .rdata_i, .rresp_i({rerror_i, 1'b0}), .rlast_i, .rvalid_i, .rready_o,
    .loaded_o(loaded), .summary_o(summary), .loaded_valid_o(loaded_valid),
    .read_i(read), .read_place_i(place), .row_o(row), .idle_o(idle[1])
  );

  mrc_credit_fifo #(.data_t(job_t), .Depth(256), .Slack(4)) u_jobs (
    .clk_i, .rst_i, .in_i(new_job), .push_i(loaded_valid), .room_o(job_room),
    .out_o(job), .out_valid_o(job_valid), .out_ready_i(job_ready && lane_ready_i), .empty_o(idle[2])
  );

  mrc_packet_builder #(.Qps(Qps), .Keys(2), .DmaAddrWidth(32)) u_builder (
    .clk_i, .rst_i, .qp_write_i(qp_write), .key_write_i(key_write), .init_i(init),
    .job_i(job), .job_valid_i(job_valid && lane_ready_i), .job_ready_o(job_ready),
    .cache_read_o(read), .cache_place_o(place), .cache_row_i(row),
    .released_o(released), .released_room_i(released_room),
    .packet_o(packet), .packet_cookie_o(cookie), .packet_plane_o(planes[0]), .packet_valid_o,
    .fragment_o(fragment), .fragment_plane_o(planes[1]), .fragment_valid_o,
    .inline_row_o, .inline_plane_o(planes[2]), .inline_valid_o, .idle_o(idle[3])
  );

  assign arlen_o[31:8] = '0;

  always_comb begin
    idle_o = idle == '1;
    qp_o = packet.qp;
    msn_o = packet.msn;
    va_o = packet.va;
    length_o = packet.length;
    rtx_o = packet.rtx;
    fragment_addr_o = fragment.addr;
    fragment_length_o = fragment.length;
    is_inline_o = fragment.is_inline;
    last_o = fragment.last;
    outcome_o = fragment.outcome;
  end
endmodule
