"""Writes the register manual."""

from collections.abc import Iterator

from .model import Block, Enum, Field, Layout, Member, Register

TITLES = {
    "mrc_registers.rdl": "Registers",
    "mrc_rings.rdl": "Rings in host memory",
    "mrc_commands.rdl": "Commands and events",
}

INTRODUCTION = """# Registers, rings and commands

This page gives every layout that the NIC shares with its driver and its firmware.
[Writing a driver](../guides/programming.md) says how to use them. Offsets are in bytes, and a
member that has no type is a plain number. `scripts/generate_layouts.py` writes this page from
`abi/*.rdl`, so make any change there.

The tables use these abbreviations, which the [glossary](../glossary.md) explains.

- **Objects:** queue pair (QP), completion queue (CQ) and congestion control (CC) profile.
- **States:** ready to receive (RTR) and ready to send (RTS).
- **Numbers:** packet sequence number (PSN), message sequence number (MSN), receive queue message
  sequence number (RQMSN), maximum PSN range (MPR) and maximum transmission unit (MTU).
- **Replies:** selective acknowledgement (SACK), negative acknowledgement (NACK), and the
  transport's own acknowledgement (ACK) and negative acknowledgement (NAK).
- **Headers:** timestamp extended header (TSETH), invariant cyclic redundancy check (iCRC) and
  differentiated services code point (DSCP).
- **Paths:** entropy value (EV), segment routing over IPv6 (SRv6), segment routing header (SRH),
  micro segment identifier (uSID) and equal-cost multipath (ECMP).
- **Congestion:** round-trip time (RTT), explicit congestion notification (ECN) and
  network-signalled congestion control (NSCC).
- **Others:** direct memory access (DMA) and the Open Compute Project (OCP)."""


def manual(layouts: list[Layout]) -> str:
    lines = [INTRODUCTION]
    for layout in layouts:
        lines += ["", f"## {TITLES[layout.source]}"]
        for name, description, table in _sections(layout):
            lines += ["", f"### {name}", "", *([description, ""] if description else []), *table]
    return "\n".join([*lines, ""])


def _sections(layout: Layout) -> Iterator[tuple[str, str, list[str]]]:
    for block in [layout.top] * layout.addressed + list(layout.blocks.values()):
        yield block.name, block.description, _block(block, layout.addressed)
    for register in layout.registers.values():
        yield register.name, register.description, _register(register)
    for enum in layout.enums.values():
        yield enum.name, "", _enum(enum)


def _table(heading: list[str], rows: list[list[str]]) -> list[str]:
    """Leaves out the columns that would be empty."""
    used = [index for index in range(len(heading)) if any(row[index] for row in rows)]
    lines = [heading, ["---"] * len(heading), *rows]
    return ["| " + " | ".join(line[index] for index in used) + " |" for line in lines]


def _link(name: str | None) -> str:
    return f"[{name}](#{name})" if name else ""


def _block(block: Block, with_access: bool) -> list[str]:
    def row(item: Member) -> list[str]:
        name = f"`{item.name}`"
        if item.count is not None:
            name = f"`{item.name}[{item.count}]`, every 0x{item.stride:X}"
        inherited = item.type is not None and item.type.description == item.description
        return [
            f"0x{item.offset:X}",
            name,
            _link(item.type.name if item.type else None),
            item.access if with_access else "",
            "" if inherited else item.description,
        ]

    return _table(["Offset", "Name", "Type", "Access", "Meaning"], list(map(row, block.members)))


def _register(register: Register) -> list[str]:
    def row(item: Field) -> list[str]:
        bits = f"{item.lsb + item.width - 1}:{item.lsb}" if item.width > 1 else f"{item.lsb}"
        reset = "" if item.reset is None else f"{item.reset}"
        return [bits, f"`{item.name}`", _link(item.enum), reset, item.description]

    return _table(
        ["Bits", "Field", "Values", "Default", "Meaning"], list(map(row, register.fields))
    )


def _enum(enum: Enum) -> list[str]:
    rows = [[f"{item.value}", f"`{item.name}`", item.description] for item in enum.members]
    return _table(["Value", "Name", "Meaning"], rows)
