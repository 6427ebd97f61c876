// Firmware's window on the paths: orders for single EVs, their events, and endpoint packets both
// ways. Reliability probes leave through here too, as they share the endpoint packets' way to the
// lanes.
module mrc_path_registers
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_path_pkg::*;
  import mrc_responder_pkg::*;
#(
  parameter int unsigned Depth = 64  // Of the queues towards firmware.
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  timestamp_t      time_i,

  input  access_t         access_i,
  input  logic            write_i,
  input  logic            read_i,
  output logic [31:0]     read_data_o,  // Combinational; 0 for another block's address.
  output logic            attention_o,

  output path_operation_t operation_o,
  output logic            operation_valid_o,
  input  logic            operation_ready_i,
  input  path_result_t    result_i,
  input  logic            result_valid_i,
  input  path_event_t     event_i,
  output health_choice_t  health_choice_o,

  input  rx_packet_t      arrival_i,
  input  plane_t          arrival_plane_i,
  input  logic            arrival_valid_i,

  input  probe_t          probe_i,  // Best effort.
  input  logic            probe_valid_i,
  output logic            probe_room_o,  // For a probe of each group, and those under way.

  output reply_t          packet_o,
  output logic            packet_valid_o,
  input  logic            packet_ready_i,

  output logic            arrived_o,
  output logic            arrival_dropped_o,
  output logic            probed_o,
  output logic            idle_o
);
  typedef struct packed {
    health_entry_t entry; plane_t plane; logic [7:0] ev; logic spare, good, after_drop;
  } event_t;

  typedef struct packed {
    plane_t        plane;
    uplink_t       uplink;
    logic          response, stamped;
    logic [1:0]    op;
    endpoint_tag_t tag;
    logic [31:0]   mask;
    timestamp_t    ticks;
    ip_t           source;
  } arrival_t;

  int unsigned address;
  assign address = 32'(access_i.address);

  // ---- Towards firmware ----

  event_t path_event, new_event;
  arrival_t arrival, arriving;
  endpoint_request_body_t request;
  endpoint_response_body_t response;
  logic event_room, event_valid, arrival_room, arrival_valid, is_response, dropped_q;
  logic [$clog2(Depth):0] unused_events, unused_arrivals;

  assign new_event = '{entry: event_i.entry, plane: event_i.plane, ev: event_i.ev,
                       spare: event_i.spare, good: event_i.good, after_drop: dropped_q};

  mrc_fifo #(.data_t(event_t), .Depth(Depth)) u_events (
    .clk_i, .rst_i,
    .in_i(new_event),
    .in_valid_i(event_i.valid), .in_ready_o(event_room),
    .out_o(path_event), .out_valid_o(event_valid),
    .out_ready_i(read_i && address == ControlPathEventAddr), .count_o(unused_events)
  );

  assign request = arrival_i.body;
  assign response = arrival_i.body;
  assign is_response = arrival_i.bth.opcode == OpEndpointResponse;
  assign arriving = '{
      plane: arrival_plane_i, uplink: uplink_t'(arrival_i.source_port), response: is_response,
      stamped: request.tseth.ftype == 4'd1, op: is_response ? response.op : request.op,
      tag: '{id: 16'(arrival_i.bth.psn),
             timestamp: is_response ? response.tx_timestamp : request.tseth.tx_timestamp},
      mask: request.port_status_mask, ticks: arrival_i.arrival, source: arrival_i.source
  };

  mrc_fifo #(.data_t(arrival_t), .Depth(Depth)) u_arrivals (
    .clk_i, .rst_i, .in_i(arriving), .in_valid_i(arrival_valid_i), .in_ready_o(arrival_room),
    .out_o(arrival), .out_valid_o(arrival_valid),
    .out_ready_i(write_i && address == ControlEndpointTakenAddr), .count_o(unused_arrivals)
  );

  assign attention_o = event_valid || arrival_valid;
  assign arrived_o = arrival_valid_i && arrival_room;
  assign arrival_dropped_o = arrival_valid_i && !arrival_room;

  // ---- From firmware ----

  path_result_t result_q;
  endpoint_send_t send_q;
  endpoint_tag_t send_tag_q;
  logic [31:0] send_mask_q;
  probe_t probe;
  logic probe_valid, unused_probe_room;
  logic [4:0] probes;

  mrc_fifo #(.data_t(probe_t), .Depth(16)) u_probes (
    .clk_i, .rst_i, .in_i(probe_i), .in_valid_i(probe_valid_i), .in_ready_o(unused_probe_room),
    .out_o(probe), .out_valid_o(probe_valid), .out_ready_i(probed_o), .count_o(probes)
  );

  assign probe_room_o = probes < 5'd4;

  always_ff @(posedge clk_i) begin
    if (event_i.valid) dropped_q <= !event_room;
    if (operation_ready_i) operation_valid_o <= 1'b0;
    if (result_valid_i) result_q <= result_i;
    if (packet_ready_i) send_q.busy <= 1'b0;

    if (write_i) begin
      unique case (address)
        ControlPathOperationAddr: begin
          operation_o <= access_i.data;
          operation_valid_o <= 1'b1;
          result_q.busy <= 1'b1;
        end
        ControlInitReceiveHealthAddr: health_choice_o <= access_i.data;
        ControlEndpointSendTagAddr:  send_tag_q <= access_i.data;
        ControlEndpointSendMaskAddr: send_mask_q <= access_i.data;
        ControlEndpointSendAddr: begin
          send_q <= access_i.data;
          send_q.busy <= 1'b1;
        end
        default: ;
      endcase
    end
    if (rst_i) begin
      dropped_q <= '0;
      operation_valid_o <= '0;
      result_q <= '0;
      send_q.busy <= '0;
    end
  end

  localparam tseth_t Stamp = '{ftype: 4'd1, default: '0};

  assign packet_valid_o = send_q.busy || probe_valid;
  assign probed_o = packet_ready_i && probe_valid && !send_q.busy;

  always_comb begin
    // A probe's id is its time, so that its answer shows which packets went before it.
    packet_o = '{
        plane: probe.plane,
        control: '{qp: probe.qp, opcode: OpProbe, add_time: 1'b1, exact: 1'b1, uplink: probe.uplink,
                   body: probe_body_t'{probe_id: time_i, tseth: Stamp, default: '0}, default: '0}
    };
    if (send_q.busy) begin
      packet_o.plane = send_q.plane;
      packet_o.control.qp = send_q.qp;
      packet_o.control.uplink = send_q.uplink;
      packet_o.control.psn = psn_t'(send_tag_q.id);
      packet_o.control.opcode = send_q.response ? OpEndpointResponse : OpEndpointRequest;
      packet_o.control.add_time = !send_q.response;
      packet_o.control.body = send_q.response
          ? endpoint_response_body_t'{op: send_q.op, tx_timestamp: send_tag_q.timestamp,
                                      default: '0}
          : endpoint_request_body_t'{op: send_q.op, port_status_mask: send_mask_q, tseth: Stamp,
                                     default: '0};
    end
  end

  always_comb begin
    unique case (address)
      ControlPathResultAddr: read_data_o = result_q;
      ControlPathEventAddr: begin
        read_data_o = !event_valid ? '0 : path_event_t'{
            valid: 1'b1, entry: path_event.entry, plane: path_event.plane, ev: path_event.ev,
            spare: path_event.spare, good: path_event.good, after_drop: path_event.after_drop,
            default: '0};
      end
      ControlEndpointSendAddr: read_data_o = {send_q.busy, 31'b0};
      ControlEndpointArrivalAddr: begin
        read_data_o = !arrival_valid ? '0 : endpoint_arrival_t'{
            valid: 1'b1, plane: arrival.plane, uplink: arrival.uplink, response: arrival.response,
            op: arrival.op, stamped: arrival.stamped, default: '0};
      end
      ControlEndpointArrivalTagAddr:         read_data_o = arrival.tag;
      ControlEndpointArrivalMaskAddr:        read_data_o = arrival.mask;
      ControlEndpointArrivalTicksAddr:       read_data_o = 32'(arrival.ticks);
      ControlEndpointArrivalSourceAddr:      read_data_o = arrival.source[127:96];
      ControlEndpointArrivalSourceAddr + 4:  read_data_o = arrival.source[95:64];
      ControlEndpointArrivalSourceAddr + 8:  read_data_o = arrival.source[63:32];
      ControlEndpointArrivalSourceAddr + 12: read_data_o = arrival.source[31:0];
      default:                               read_data_o = '0;
    endcase
  end

  assign idle_o = !result_q.busy && !packet_valid_o;

  logic unused;
  assign unused = ^{
      access_i.write, event_i.after_drop, event_i.reserved23, arrival_i.flow_label,
      arrival_i.udp_length, arrival_i.congested, arrival_i.trimmed, arrival_i.last_hop,
      arrival_i.payload_length, arrival_i.held, send_q.reserved27, request.reserved0,
      request.reserved1, request.reserved2, request.beyond, response.reserved0, response.reserved1,
      response.reserved2
  };
endmodule
