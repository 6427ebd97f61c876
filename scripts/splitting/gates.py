"""Stops the clock of a large block while it is idle, so that Verilator skips its logic."""

from splitting.block import SETTLING_CYCLES, Block

BLOCKS = (
    Block(
        "requester/mrc_requester.sv",
        streams={
            "qp_write_i.valid": (),
            "option_write_i.valid": (),
            "key_write_i.valid": (),
            "profile_write_i.valid": (),
            "doorbell_i.valid": ("doorbell_i",),
            "paths_i.valid": (),
            "paths_i.joins": ("paths_i",),
            "report_valid_i": ("report_i", "report_plane_i"),
            "ack_valid_i": ("ack_i",),
            "nack_valid_i": ("nack_i",),
        },
        ignored=("ring_response_i",),
    ),
    Block(
        "responder/mrc_responder.sv",
        streams={
            "qp_write_i.valid": (),
            "key_write_i.valid": (),
            "doorbell_i.valid": ("doorbell_i",),
            "valid_i": ("packet_i", "qp_i", "plane_i", "entropy_i", "known_i", "may_write_i"),
            "commit_valid_i": ("commit_i", "commit_error_i"),
            "other_valid_i": ("other_i",),
        },
        ignored=(),
    ),
    Block(
        "host/mrc_completions.sv",
        streams={
            "cq_write_i.valid": (),
            "consumer_valid_i": ("doorbell_i",),
            "arm_valid_i": (),
            "send_valid_i": ("send_i",),
            "receive_valid_i": ("receive_i",),
            "write_i": ("access_i",),
            "event_taken_i": (),
        },
        ignored=("ring_response_i",),
    ),
)


def stand_in(block: Block) -> str:
    """The block itself under another name, and a module of its name that gates its clock."""
    renamed = block.source.replace(f"module {block.name}", f"module {block.name}_gated")
    copies = "\n  ".join(f"logic [$bits({name})-1:0] last_{name};" for name in block.levels)
    causes = ["!idle_o", *(f"{strobe} != '0" for strobe in block.strobes)]
    causes += [f"{name} != last_{name}" for name in block.levels]
    remember = "\n      ".join(f"last_{name} = {name};" for name in block.levels)
    return f"""`line 1 "{block.path}" 0
{renamed}
{block.header}
  {copies}
  byte unsigned rested;
  logic awake;

  always @(negedge clk_i) begin
    if ({" || ".join(causes)}) begin
      {remember}
      rested = 0;
    end else if (rested <= {SETTLING_CYCLES}) begin
      rested += 1;
    end
    awake <= rested <= {SETTLING_CYCLES};
  end

  {block.instance(f"{block.name}_gated", "clk_i && awake")}
endmodule
"""
