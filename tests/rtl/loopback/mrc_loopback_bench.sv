// One NIC with each port cabled to itself, and no driver or firmware. The bench sets up two QPs
// through the registers, and one sends the other a write with immediate, of which a cable spoils
// a packet. It ends with $fatal unless the data, both completions and the counters are right.
module mrc_loopback_bench import mrc_regs_pkg::*, mrc_loopback_pkg::*; #(
  // FuseSoC gives these a profile's values.
  parameter int unsigned Lanes        = 0,
  parameter int unsigned LaneBytes    = 0,
  parameter int unsigned RingBytes    = 0,
  parameter int unsigned DmaAddrWidth = 0,
  parameter int unsigned Qps          = 0,
  parameter int unsigned Cqs          = 0,
  parameter int unsigned Keys         = 0,
  parameter int unsigned WindowSlots  = 0,
  parameter int unsigned CacheEntries = 0,
  parameter int unsigned StashEntries = 0,
  parameter int unsigned PoolEvs      = 0,
  parameter int unsigned BufferBytes  = 0,
  parameter int unsigned InFlight     = 0,
  parameter int unsigned PortMbps     = 0,
  parameter int unsigned ClockKhz     = 0
);
  localparam bit Host = 1'b0, Firmware = 1'b1;  // The register ports.
  localparam int unsigned MostCycles = 100_000;

  // Where things stand in memory. The buffers are unaligned, and each crosses 4 KiB boundaries.
  localparam int unsigned CqRing = 'h0000, SendRing = 'h1000, Source = 'h2003, Target = 'h8001;
  localparam int unsigned Length = 10_000, MtuLog = 2, Packets = 10;
  localparam logic [7:0] Untouched = 8'h00;

  localparam int unsigned Sender = 'h104, Receiver = 'h105;
  localparam int unsigned Key = 'hAB_0001, Immediate = 'h1234_5678;
  localparam logic [31:0] FirstPsn = 32'hFF_FFFC;  // So that the PSN wraps.

  logic clk_i = 1'b0, rst_i = 1'b1;
  int unsigned cycles_q = 0;

  initial forever #1 clk_i = !clk_i;

  always @(posedge clk_i) begin
    cycles_q <= cycles_q + 1;
    if (cycles_q == MostCycles) $fatal(1, "The write did not finish in %0d cycles", MostCycles);
  end

  logic [19:0] reg_awaddr_i[2], reg_araddr_i[2];
  logic [31:0] reg_wdata_i[2], reg_rdata_o[2];
  logic [1:0] reg_bresp_o[2], reg_rresp_o[2];
  logic reg_awvalid_i[2], reg_awready_o[2], reg_wvalid_i[2], reg_wready_o[2], reg_bvalid_o[2];
  logic reg_arvalid_i[2], reg_arready_o[2], reg_rvalid_o[2];

  logic [DmaAddrWidth-1:0] ring_araddr_o, ring_awaddr_o, dma_araddr_o[Lanes], dma_awaddr_o[Lanes];
  logic [7:0] ring_arlen_o, ring_awlen_o, dma_arlen_o[Lanes], dma_awlen_o[Lanes];
  logic [8*RingBytes-1:0] ring_rdata_i, ring_wdata_o;
  logic [RingBytes-1:0] ring_wstrb_o;
  logic ring_arvalid_o, ring_arready_i, ring_rlast_i, ring_rvalid_i, ring_rready_o;
  logic ring_awvalid_o, ring_awready_i, ring_wlast_o, ring_wvalid_o, ring_wready_i;
  logic ring_bvalid_i, ring_bready_o;
  logic [8*LaneBytes-1:0] dma_rdata_i[Lanes], dma_wdata_o[Lanes];
  logic [LaneBytes-1:0] dma_wstrb_o[Lanes];
  logic dma_arvalid_o[Lanes], dma_arready_i[Lanes], dma_rlast_i[Lanes], dma_rvalid_i[Lanes];
  logic dma_rready_o[Lanes], dma_awvalid_o[Lanes], dma_awready_i[Lanes], dma_wlast_o[Lanes];
  logic dma_wvalid_o[Lanes], dma_wready_i[Lanes], dma_bvalid_i[Lanes], dma_bready_o[Lanes];

  logic [8*LaneBytes-1:0] tx_tdata_o[Lanes], rx_tdata_i[Lanes];
  logic [LaneBytes-1:0] tx_tkeep_o[Lanes], rx_tkeep_i[Lanes];
  logic tx_tlast_o[Lanes], tx_tvalid_o[Lanes], tx_tready_i[Lanes];
  logic rx_tlast_i[Lanes], rx_tuser_i[Lanes], rx_tvalid_i[Lanes];

  logic link_up_i[Lanes], always_ready[2];
  logic [1:0] okay[Lanes];

  assign link_up_i = '{default: 1'b1};
  assign always_ready = '{default: 1'b1};
  assign okay = '{default: 2'b00};

  mrc_nic #(
    .Lanes(Lanes), .LaneBytes(LaneBytes), .RingBytes(RingBytes), .DmaAddrWidth(DmaAddrWidth),
    .Qps(Qps), .Cqs(Cqs), .Keys(Keys), .WindowSlots(WindowSlots), .CacheEntries(CacheEntries),
    .StashEntries(StashEntries), .PoolEvs(PoolEvs), .BufferBytes(BufferBytes), .InFlight(InFlight),
    .PortMbps(PortMbps), .ClockKhz(ClockKhz)
  ) u_nic (
    .*,
    .time_i(32'(64'(cycles_q) * 1_000_000 / (128 * ClockKhz))),
    .reg_bready_i(always_ready), .reg_rready_i(always_ready),
    .ring_rresp_i(2'b00), .ring_bresp_i(2'b00), .dma_rresp_i(okay), .dma_bresp_i(okay),
    .idle_o(), .deadline_o(), .deadline_valid_o(), .interrupt_o(), .vectors_o()
  );

  mrc_loopback_memory_port #(.Bytes(RingBytes), .AddrWidth(DmaAddrWidth)) u_ring_port (
    .clk_i, .rst_i,
    .araddr_i(ring_araddr_o), .arlen_i(ring_arlen_o),
    .arvalid_i(ring_arvalid_o), .arready_o(ring_arready_i),
    .rdata_o(ring_rdata_i), .rlast_o(ring_rlast_i),
    .rvalid_o(ring_rvalid_i), .rready_i(ring_rready_o),
    .awaddr_i(ring_awaddr_o), .awlen_i(ring_awlen_o),
    .awvalid_i(ring_awvalid_o), .awready_o(ring_awready_i),
    .wdata_i(ring_wdata_o), .wstrb_i(ring_wstrb_o), .wlast_i(ring_wlast_o),
    .wvalid_i(ring_wvalid_o), .wready_o(ring_wready_i),
    .bvalid_o(ring_bvalid_i), .bready_i(ring_bready_o)
  );

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_lane
    mrc_loopback_memory_port #(.Bytes(LaneBytes), .AddrWidth(DmaAddrWidth)) u_dma_port (
      .clk_i, .rst_i,
      .araddr_i(dma_araddr_o[lane]), .arlen_i(dma_arlen_o[lane]),
      .arvalid_i(dma_arvalid_o[lane]), .arready_o(dma_arready_i[lane]),
      .rdata_o(dma_rdata_i[lane]), .rlast_o(dma_rlast_i[lane]),
      .rvalid_o(dma_rvalid_i[lane]), .rready_i(dma_rready_o[lane]),
      .awaddr_i(dma_awaddr_o[lane]), .awlen_i(dma_awlen_o[lane]),
      .awvalid_i(dma_awvalid_o[lane]), .awready_o(dma_awready_i[lane]),
      .wdata_i(dma_wdata_o[lane]), .wstrb_i(dma_wstrb_o[lane]), .wlast_i(dma_wlast_o[lane]),
      .wvalid_i(dma_wvalid_o[lane]), .wready_o(dma_wready_i[lane]),
      .bvalid_o(dma_bvalid_i[lane]), .bready_i(dma_bready_o[lane])
    );

    // The cable. It pauses for the FCS, gap and preamble, and gives lane 0's first frame a bad FCS.
    int unsigned pause_q;
    logic spoils_q;

    assign tx_tready_i[lane] = pause_q == 0;

    always_ff @(posedge clk_i) begin
      rx_tdata_i[lane]  <= tx_tdata_o[lane];
      rx_tkeep_i[lane]  <= tx_tkeep_o[lane];
      rx_tlast_i[lane]  <= tx_tlast_o[lane];
      rx_tuser_i[lane]  <= tx_tlast_o[lane] && spoils_q;
      rx_tvalid_i[lane] <= tx_tvalid_o[lane] && tx_tready_i[lane] && !rst_i;
      if (pause_q != 0) begin
        pause_q <= pause_q - 1;
      end else if (tx_tvalid_o[lane] && tx_tlast_o[lane]) begin
        pause_q  <= 24 / LaneBytes;
        spoils_q <= 1'b0;
      end
      if (rst_i) begin
        pause_q  <= 0;
        spoils_q <= lane == 0;
      end
    end
  end

  // The register master. A task asks for an access on a falling edge, and waits for its answer.
  logic port, wants_write = 1'b0, wants_read = 1'b0;
  logic [19:0] address;
  logic [31:0] data;

  for (genvar i = 0; i < 2; i++) begin : gen_register_port
    always_ff @(posedge clk_i) begin
      if (reg_awready_o[i] || rst_i) reg_awvalid_i[i] <= 1'b0;
      if (reg_wready_o[i] || rst_i) reg_wvalid_i[i] <= 1'b0;
      if (reg_arready_o[i] || rst_i) reg_arvalid_i[i] <= 1'b0;
      if (wants_write && port == 1'(i)) begin
        reg_awaddr_i[i]  <= address;
        reg_awvalid_i[i] <= 1'b1;
        reg_wdata_i[i]   <= data;
        reg_wvalid_i[i]  <= 1'b1;
      end
      if (wants_read && port == 1'(i)) begin
        reg_araddr_i[i]  <= address;
        reg_arvalid_i[i] <= 1'b1;
      end
    end
  end

  task automatic write(bit by, int unsigned where, logic [31:0] value);
    port = by;
    address = 20'(where);
    data = value;
    wants_write = 1'b1;
    @(negedge clk_i) wants_write = 1'b0;
    while (!reg_bvalid_o[by]) @(negedge clk_i);
    if (reg_bresp_o[by] != 2'b00) $fatal(1, "The write of register %h was refused", where);
  endtask

  task automatic read(bit by, int unsigned where, output logic [31:0] value);
    port = by;
    address = 20'(where);
    wants_read = 1'b1;
    @(negedge clk_i) wants_read = 1'b0;
    while (!reg_rvalid_o[by]) @(negedge clk_i);
    if (reg_rresp_o[by] != 2'b00) $fatal(1, "The read of register %h was refused", where);
    value = reg_rdata_o[by];
  endtask

  // What firmware would do.

  task automatic operate(operation_t operation);
    write(Firmware, ControlOperationAddr, operation);
    do read(Firmware, ControlOperationAddr, operation); while (operation.busy);
  endtask

  localparam logic [3:0][31:0] Ipv6Address = {32'h1, 32'h0, 32'h0, 32'hFD00_0000};  // fd00::1

  task automatic set_up_ports();
    device_status_t status;
    do read(Firmware, DeviceStatusAddr, status); while (!status.ready);
    for (int i = 0; i < 4; i++) write(Firmware, ControlAddressAddr + 4 * i, Ipv6Address[i]);
    for (int lane = 0; lane < Lanes; lane++) begin
      write(Firmware, ControlPortMacHighAddr + lane * ControlPortStride, 'h0200);
      write(Firmware, ControlPortMacLowAddr + lane * ControlPortStride, lane);
      write(Firmware, ControlPortNextHopHighAddr + lane * ControlPortStride, 'h0200);
      write(Firmware, ControlPortNextHopLowAddr + lane * ControlPortStride, lane);
    end
  endtask

  task automatic create_cq();
    write(Firmware, CqsAddressLowAddr, CqRing);
    write(Firmware, CqsAddressHighAddr, 0);
    operate(operation_t'{init_cq: 1'b1, default: '0});
    write(Firmware, CqsRingAddr, cq_ring_t'{enable: 1'b1, size_log: 5'd4, default: '0});
  endtask

  task automatic register_all_memory();
    key_settings_t settings = '0;
    settings.rights.enable = 1'b1;
    settings.rights.remote_write = 1'b1;
    settings.key = Key;
    settings.length_low = MemoryBytes;
    // Backwards, since the enable is in the first word.
    for (int word = $bits(settings) / 32 - 1; word >= 0; word--) begin
      write(Firmware, KeysAddr + Key % Keys * KeysStride + 4 * word, settings[32*word+:32]);
    end
  endtask

  // `share` says which part of each pool the QP owns.
  function automatic qp_settings_t qp_settings(int unsigned qpn, int unsigned peer, bit share);
    qp_settings_t settings = '0;
    settings.send_window.enable = 1'b1;
    settings.send_window.mtu_log = 3'(MtuLog);
    settings.send_window.mpr = 1;
    settings.send_window.base = 10'(share);
    settings.receive_window = settings.send_window;
    settings.send_window.planes = 8'((1 << Lanes) - 1);
    settings.send_limits.max_wimm = 1;
    settings.send_limits.ack_request_ticks = 200;
    settings.congestion.window = 65_536;
    settings.send_queue.cache_base = 4 * 12'(share);
    settings.send_queue.cache_log = 2;
    settings.send_queue.ring_log = 2;
    settings.send_ring_low = SendRing;
    settings.retry.timeout = 8;
    settings.retry.linear = 7;
    settings.retry.fast_loss_ticks = 800;
    settings.stash.base = 32 * 15'(share);
    settings.stash.size_log = 5;
    settings.stash.max_wimm = 1;
    settings.feedback.sack_bytes = 4096;
    settings.local_qp.enable = 1'b1;
    settings.local_qp.qpn = 24'(qpn);
    settings.peer_qp.qpn = 24'(peer);
    settings.peer_qp.routing = RoutingEcmp;
    settings.terms.pkey = 'hFFFF;
    settings.paths.uplinks = 4;
    settings.paths.last_ev = 3;
    settings.entropy = 'hC000;
    settings.peer_address = Ipv6Address;
    settings.health.probe_ticks = 800;
    return settings;
  endfunction

  task automatic connect(int unsigned qpn, int unsigned peer, bit share);
    qp_settings_t settings = qp_settings(qpn, peer, share), stopped = settings;
    int unsigned entry = qpn % Qps;
    stopped.send_window.enable = 1'b0;
    stopped.receive_window.enable = 1'b0;
    stopped.local_qp.enable = 1'b0;
    for (int word = 0; word < $bits(stopped) / 32; word++) begin
      write(Firmware, QpsAddr + entry * QpsStride + 4 * word, stopped[32*word+:32]);
    end
    write(Firmware, ControlInitSendPsnAddr, FirstPsn);
    write(Firmware, ControlInitSendNumbersAddr, first_numbers_t'{msn: 1, rqmsn: 1});
    write(Firmware, ControlInitReceivePsnAddr, FirstPsn);
    write(Firmware, ControlInitReceiveNumbersAddr, first_numbers_t'{msn: 1, rqmsn: 1});
    write(Firmware, ControlInitReceiveWindowAddr, settings.receive_window);
    operate(operation_t'{index: 10'(entry), init_send: 1'b1, default: '0});
    operate(operation_t'{index: 10'(entry), init_receive: 1'b1, default: '0});
    write(Firmware, QpDoorbellsSendAddr + entry * QpDoorbellsStride, 1);
    write(Firmware, QpDoorbellsReceiveAddr + entry * QpDoorbellsStride, 1);
    write(Firmware, QpsReceiveWindowAddr + entry * QpsStride, settings.receive_window);
    write(Firmware, QpsLocalQpAddr + entry * QpsStride, settings.local_qp);
    write(Firmware, QpsSendWindowAddr + entry * QpsStride, settings.send_window);
  endtask

  // What a driver would do.

  function automatic logic [7:0] payload(int unsigned offset);
    return 8'(1 + offset % 251);  // Never Untouched, and no two packets are alike.
  endfunction

  task automatic post_write();
    localparam int unsigned Request = SendRing + 128;  // That of MSN 1.
    request_header_t header = '0;
    gather_entry_t gather = '{key: Key, length: Length, address_low: Source, address_high: 0};
    header.control.opcode = RequestOpcodeWriteWithImmediate;
    header.control.entries = 1;
    header.control.signalled = 1'b1;
    header.length = Length;
    header.immediate = Immediate;
    header.remote_key = Key;
    header.remote_address_low = Target;
    for (int i = 0; i < Length; i++) memory[Source+i] = payload(i);
    for (int i = 0; i < $bits(header) / 8; i++) memory[Request+i] = header[8*i+:8];
    for (int i = 0; i < $bits(gather) / 8; i++) memory[Request+32+i] = gather[8*i+:8];
    write(Host, QpDoorbellsReceiveAddr + Receiver % Qps * QpDoorbellsStride, 2);
    write(Host, QpDoorbellsSendAddr + Sender % Qps * QpDoorbellsStride, 2);
  endtask

  task automatic await_completion(int unsigned index, output completion_t completion);
    completion = '0;
    while (!completion.result.phase) begin
      @(negedge clk_i);
      for (int i = 0; i < 16; i++) completion[8*i+:8] = memory[CqRing+16*index+i];
    end
  endtask

  // The checks.

  function automatic void check(string what, int unsigned actual, int unsigned expected);
    if (actual != expected) $fatal(1, "%s is %0d, and should be %0d", what, actual, expected);
  endfunction

  function automatic void check_completion(completion_t completion);
    bit receive = completion.result.receive;
    check("A completion's status", 32'(completion.result.status), 32'(CompletionStatusSuccess));
    check("A completion's QP", 32'(completion.source.qp), (receive ? Receiver : Sender) % Qps);
    if (receive) check("The immediate", completion.immediate, Immediate);
    if (receive) check("The length", completion.length, Length);
    // Either completion promises that the data is in place.
    for (int unsigned at = Source + Length; at < MemoryBytes; at++) begin
      bit written = at >= Target && at < Target + Length;
      logic [7:0] expected = written ? payload(at - Target) : Untouched;
      if (memory[at] !== expected) $fatal(1, "Byte %h is %h, not %h", at, memory[at], expected);
    end
  endfunction

  task automatic check_counter(string name, int unsigned where, int unsigned least, most);
    logic [31:0] count;
    read(Host, where, count);
    if (count < least || count > most) $fatal(1, "%s is %0d", name, count);
  endtask

  initial begin
    completion_t first, second;
    for (int i = 0; i < MemoryBytes; i++) memory[i] = Untouched;
    repeat (4) @(negedge clk_i);
    rst_i = 1'b0;

    set_up_ports();
    create_cq();
    register_all_memory();
    connect(Sender, Receiver, 1'b0);
    connect(Receiver, Sender, 1'b1);
    post_write();

    await_completion(0, first);
    check_completion(first);
    await_completion(1, second);
    check_completion(second);
    check("The count of receives", 32'(first.result.receive) + 32'(second.result.receive), 1);
    check_counter("rx_data", CountersRxDataAddr, Packets, Packets);
    check_counter("tx_resent", CountersTxResentAddr, 1, Packets);
    check_counter("rx_bad_fcs", PortCountersRxBadFcsAddr, 1, 1);
    for (int lane = 0; lane < Lanes; lane++) begin
      check_counter("tx_frames", PortCountersTxFramesAddr + lane * PortCountersStride, 1, '1);
    end
    $display("Passed: %0d bytes arrived, despite a spoilt frame, by cycle %0d", Length, cycles_q);
    $finish;
  end
endmodule
