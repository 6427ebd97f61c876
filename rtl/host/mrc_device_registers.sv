// The registers that can be read: sizes, interrupts, the function reset, the mailbox and its
// indices, and the counters.
module mrc_device_registers import mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned Lanes        = 8,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned Qps          = 1024,
  parameter int unsigned Cqs          = 1024,
  parameter int unsigned Keys         = 2048,
  parameter int unsigned WindowSlots  = 131072,
  parameter int unsigned CacheEntries = 4096,
  parameter int unsigned StashEntries = 32768,
  parameter int unsigned PoolEvs      = 2048,
  parameter int unsigned PortMbps     = 100000,
  parameter int unsigned ClockKhz     = 250000,
  parameter omitted_t    Omitted      = '0
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  settings_write_t     clear_i,

  input  access_t             access_i,
  input  logic                write_i,
  input  logic                read_i,  // One at a time.
  output logic [31:0]         read_data_o,
  output logic                read_done_o,

  input  logic                ready_i,
  input  logic                busy_i,
  input  logic [31:0]         time_i,
  input  plane_mask_t         link_up_i,
  input  event_status_t       event_status_i,
  input  hardware_event_t     event_i,
  output logic                event_taken_o,
  input  logic [31:0]         path_read_data_i,
  input  logic                path_attention_i,
  input  transport_counters_t transport_events_i,
  input  port_counters_t      port_events_i[Lanes],

  output logic                host_interrupt_o,
  output logic [2:0]          vectors_o,
  output logic                resetting_o,
  output logic                firmware_interrupt_o,
  output logic [31:0]         alarm_o,
  output logic                alarm_set_o,
  output logic                idle_o
);
  localparam logic [31:0] Identity = 32'h4D52_4331, Version = 32'd2;
  localparam int unsigned MailboxWords = 256;
  localparam int unsigned FirstPortCounter = (PortCountersAddr - CountersAddr) / 8;
  localparam int unsigned Counters = FirstPortCounter + Lanes * $bits(port_counters_t);

  int unsigned address;
  logic in_mailbox, in_counters;

  assign address = 32'(access_i.address);
  assign in_mailbox = address / (4 * MailboxWords) == MailboxAddr / (4 * MailboxWords);
  assign in_counters = address / 1024 == CountersAddr / 1024 && 32'(address[9:3]) < Counters;

  // ---- Interrupts and the mailbox's indices ----

  logic [7:0] command_producer_q, command_consumer_q;
  interrupt_causes_t causes, enables_q, written_causes, acknowledged;
  attention_t attention_q, written_attention;
  plane_mask_t link_up_q;
  logic command_done_q, alarm_due_q;

  assign written_causes = access_i.data;
  assign written_attention = access_i.data;
  assign causes = '{completion: event_status_i.unread.completion, command: command_done_q,
                    async_event: event_status_i.unread.async_event, default: '0};
  assign acknowledged = '{completion: write_i && address == EventDoorbellsCompletionAddr,
                          command: write_i && address == DeviceInterruptStatusAddr,
                          async_event: write_i && address == EventDoorbellsAsyncEventAddr,
                          default: '0};
  assign resetting_o = attention_q.reset;

  always_ff @(posedge clk_i) begin
    if (write_i) begin
      unique case (address)
        DeviceInterruptStatusAddr: if (written_causes.command) command_done_q <= 1'b0;
        DeviceInterruptEnableAddr: enables_q <= 32'(access_i.data[2:0]);
        DeviceCommandProducerAddr: command_producer_q <= 8'(access_i.data);
        DeviceCommandConsumerAddr: begin
          command_consumer_q <= 8'(access_i.data);
          command_done_q <= 1'b1;
        end
        DeviceResetAddr:           if (access_i.data[0]) attention_q.reset <= 1'b1;
        EventDoorbellsAsyncEventAddr: attention_q.events_read <= 1'b1;
        ControlAttentionAddr: begin
          attention_q <= 32'(4'(attention_q & ~written_attention));
          if (written_attention.reset) begin
            command_producer_q <= '0;
            command_consumer_q <= '0;
            command_done_q <= '0;
            enables_q <= '0;
          end
        end
        ControlAlarmAddr: begin
          alarm_o <= access_i.data;
          alarm_set_o <= 1'b1;
        end
        default: ;
      endcase
    end
    alarm_due_q <= alarm_set_o && signed'(time_i - alarm_o) >= 0 && !alarm_due_q &&
                   !(write_i && address == ControlAlarmAddr);
    if (alarm_due_q) attention_q.alarm <= 1'b1;
    if (alarm_due_q && !(write_i && address == ControlAlarmAddr)) alarm_set_o <= 1'b0;

    link_up_q <= link_up_i;
    if (link_up_q != link_up_i && ready_i) attention_q.link_changed <= 1'b1;

    // A cause that outlasts its acknowledgement rises again, for a bridge that signals edges.
    vectors_o <= 3'(causes & enables_q & ~acknowledged);
    host_interrupt_o <= (causes & enables_q) != '0 && acknowledged == '0;
    firmware_interrupt_o <= command_producer_q != command_consumer_q || event_i.valid ||
                            path_attention_i || attention_q != '0;
    if (rst_i) begin
      command_producer_q <= '0;
      command_consumer_q <= '0;
      enables_q <= '0;
      attention_q <= '0;
      command_done_q <= '0;
      host_interrupt_o <= '0;
      vectors_o <= '0;
      firmware_interrupt_o <= '0;
      alarm_set_o <= '0;
      alarm_due_q <= '0;
    end
  end

  // ---- The mailbox and the counters ----

  logic [31:0] mailbox_word;

  mrc_ram #(.Depth(MailboxWords)) u_mailbox (
    .clk_i, .write_i(write_i && in_mailbox), .write_addr_i(address[9:2]),
    .write_data_i(access_i.data),
    .read_i, .read_addr_i(address[9:2]), .read_data_o(mailbox_word)
  );

  logic [Counters-1:0] events;
  logic [63:0] count;
  logic count_valid, reads_counter, counters_idle;

  always_comb begin
    events = Counters'(transport_events_i);
    for (int lane = 0; lane < Lanes; lane++) begin
      events[FirstPortCounter+$bits(port_counters_t)*lane+:$bits(port_counters_t)] =
          port_events_i[lane];
    end
  end

  assign reads_counter = read_i && in_counters && !address[2];

  mrc_counters #(.Counters(Counters)) u_counters (
    .clk_i, .rst_i, .clear_i, .events_i(events), .read_i(reads_counter && ready_i),
    .read_index_i(address[9:3]), .value_o(count), .value_valid_o(count_valid),
    .idle_o(counters_idle)
  );

  // ---- Reads ----

  logic [31:0] value, value_q, high_word_q;
  logic value_valid_q, from_mailbox_q;
  device_status_t status;

  assign status = '{ready: ready_i, resetting: attention_q.reset, events_open: event_status_i.open,
                    link_up: link_up_q, default: '0};

  always_comb begin
    unique case (address)
      DeviceIdentityAddr:        value = Identity;
      DeviceVersionAddr:         value = Version;
      DevicePortsAddr:           value = Lanes;
      DevicePortMbpsAddr:        value = PortMbps;
      DeviceClockKhzAddr:        value = ClockKhz;
      DeviceDmaAddressBitsAddr:  value = DmaAddrWidth;
      DeviceQpsAddr:             value = Qps;
      DeviceCqsAddr:             value = Cqs;
      DeviceKeysAddr:            value = Keys;
      DeviceWindowSlotsAddr:     value = WindowSlots;
      DeviceCacheEntriesAddr:    value = CacheEntries;
      DeviceStashEntriesAddr:    value = StashEntries;
      DevicePoolEvsAddr:         value = PoolEvs;
      DeviceOmittedAddr:         value = Omitted;
      DeviceStatusAddr:          value = status;
      DeviceTicksAddr:           value = time_i;
      DeviceInterruptStatusAddr: value = causes;
      DeviceInterruptEnableAddr: value = enables_q;
      DeviceCommandProducerAddr: value = 32'(command_producer_q);
      DeviceCommandConsumerAddr: value = 32'(command_consumer_q);
      ControlPostEventAddr:      value = posted_event_t'{busy: event_status_i.posting, default: '0};
      ControlEventsReadAddr:     value = 32'(event_status_i.async_read);
      ControlHardwareEventAddr:  value = event_i.valid ? event_i : '0;
      ControlAttentionAddr:      value = attention_q;
      ControlOperationAddr:      value = operation_t'{busy: busy_i, default: '0};
      default:                   value = in_counters && address[2] ? high_word_q : path_read_data_i;
    endcase
  end

  assign event_taken_o = read_i && address == ControlHardwareEventAddr;

  always_ff @(posedge clk_i) begin
    value_valid_q <= (read_i && !(reads_counter && ready_i)) || count_valid;
    if (read_i) begin
      value_q <= value;
      from_mailbox_q <= in_mailbox;
    end
    if (count_valid) {high_word_q, value_q} <= count;
    if (rst_i) begin
      value_valid_q <= '0;
      high_word_q <= '0;
    end
  end

  assign read_data_o = from_mailbox_q ? mailbox_word : value_q;
  assign read_done_o = value_valid_q;
  assign idle_o = counters_idle && !alarm_due_q && link_up_q == link_up_i;

  logic unused;
  assign unused = ^{
      access_i.write, written_causes.reserved3, written_causes.async_event,
      written_causes.completion
  };
endmodule
