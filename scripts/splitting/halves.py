"""Lets each half of a lane be Verilated apart, so that one copy of its code serves every lane.

A half gets a top, which gives it the profile's parameters, and a stand-in, which takes its place in
the NIC. At a clock edge the stand-in hands over the inputs, clocks the half, and registers its
outputs. That is exact because none of them depends combinationally on an input.
"""

from splitting.block import SETTLING_CYCLES, Block

HALVES = (
    Block(
        "lane/tx/mrc_lane_tx.sv",
        streams={
            "packet_valid_i": ("packet_i", "packet_cookie_i"),
            "fragment_valid_i": ("fragment_i",),
            "inline_valid_i": ("inline_row_i",),
            "control_valid_i": ("control_i",),
            "route_valid_i": ("route_i",),
            "report_valid_o": ("report_o", "report_qp_o", "report_rtx_o", "report_cookie_o"),
            "tx_tvalid_o": ("tx_tdata_o", "tx_tkeep_o", "tx_tlast_o"),
        },
        ignored=(
            "time_i",
            "route_request_ready_i",
            "report_ready_i",
            "dma_response_i",
            "tx_tready_i",
        ),
    ),
    Block(
        "lane/rx/mrc_lane_rx.sv",
        streams={
            "rx_tvalid_i": ("rx_tdata_i", "rx_tkeep_i", "rx_tlast_i", "rx_tuser_i"),
            "verdict_valid_i": ("verdict_i", "verdict_cookie_i"),
            "packet_valid_o": ("packet_o",),
            "commit_valid_o": ("commit_cookie_o", "commit_error_o"),
        },
        ignored=("time_i", "packet_ready_i", "commit_ready_i", "dma_response_i"),
    ),
)


def side_of(half: Block) -> str:
    return half.name.removeprefix("mrc_lane_")


def stand_in(half: Block) -> str:
    cpp = f"mrc::sim::{side_of(half).capitalize()}Half"
    valid_of, levels = half.valid_of, half.levels

    def pin(port: str) -> str:
        return f'"half.{port}"'

    def put(port: str) -> str:
        guard = f"if ({valid_of[port]}) " if port in valid_of else ""
        return f'{guard}$c({pin(port)}, " = ", {port}, ";");'

    def get(port: str) -> str:
        guard = f"if ($c1({pin(valid_of[port])})) " if port in valid_of else ""
        # $c cannot return a wide value. With a power of two of words, no index is checked.
        words = f"($bits({port}) + 31) / 32"
        return f"""{guard}begin
        logic [32*2**$clog2({words})-1:0] value;
        for (int i = 0; i < {words}; i++) begin
          value[32*i+:32] = $c32("mrc::sim::words_of(", {pin(port)}, ")[", i, "]");
        end
        {port} <= value[$bits({port})-1:0];
      end"""

    # Not a logical or: every level must be handed over.
    changed = " | ".join(
        f'$c1("mrc::sim::update({cpp}::pins(", pins, ").{port}, ", {port}, ")")' for port in levels
    )
    steps = "\n      ".join(
        [
            *(put(port) for port in half.names("input") if port not in levels),
            f'$c("{cpp}::clock(", handle, ");");',
            *(get(port) for port in half.names("output")),
        ]
    )
    form = "".join(f" {name}=%0d" for _, name in half.parameters)
    values = [f"$bits({name})" if kind == "type" else name for kind, name in half.parameters]
    return f"""{half.header}
  $info("{half.name}{form}", {", ".join(values)});

  longint handle, pins;
  byte unsigned rested;

  initial begin
    handle = $c64("{cpp}::make(", $sformatf("%m"), ")");
    pins = $c64("{cpp}::pins_of(", handle, ")");
  end
  final $c("{cpp}::destroy(", handle, ");");

  always @(posedge clk_i) begin
    if ({changed} | {" | ".join(half.strobes)}) rested = 0;
    if (rested <= {SETTLING_CYCLES}) begin
      $c("auto& half = {cpp}::pins(", pins, ");");
      {steps}
      rested = $c1({pin("idle_o")}) ? rested + 1 : 0;
    end
  end
endmodule
"""


def top(half: Block, values: dict[str, str]) -> str:
    """`values` has each parameter's value, or the width of its type."""
    sizes = [(kind, name) for kind, name in half.parameters if kind != "type"]
    bus_types = [name for kind, name in half.parameters if kind == "type" and name != "cookie_t"]
    declarations = "\n  ".join(
        [
            *(f"localparam {kind} {name} = {values[name]};" for kind, name in sizes),
            f"typedef logic [{values['cookie_t']}-1:0] cookie_t;",
            "`MRC_AXI_TYPES(dma, DmaAddrWidth, Bytes)",
            *(f"typedef dma_{name} {name};" for name in bus_types),
            *(f"{' '.join(port)};" for port in half.ports),
        ]
    )
    return f"""`include "mrc_axi.svh"

module {half.name}_top (tick_i, {", ".join(port.name for port in half.ports)});
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_{side_of(half)}_pkg::*;
  {declarations}

  // Each change of tick_i is a whole clock cycle, which saves an evaluation.
  input logic tick_i;
  logic tick_q = 1'b0, clock;
  assign clock = tick_i != tick_q;
  always @(posedge clock) tick_q <= tick_i;

  {half.instance(half.name, "clock")}
endmodule
"""
