"""What the writers need to know about one SystemRDL file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from systemrdl.compiler import RDLCompiler
from systemrdl.node import AddressableNode, FieldNode, RegNode

WORD_BITS = 32
WORD_BYTES = 4


@dataclass
class Enumerator:
    name: str
    value: int
    description: str


@dataclass
class Enum:
    name: str
    width: int
    members: list[Enumerator]


@dataclass
class Field:
    name: str
    lsb: int
    width: int
    reset: int | None
    enum: str | None
    description: str


@dataclass
class Register:
    """A register type that has named fields."""

    name: str
    fields: list[Field]
    description: str

    @property
    def has_reset(self) -> bool:
        return any(item.reset is not None for item in self.fields)


@dataclass
class Member:
    """An instance in a block. A plain word has no type."""

    name: str
    offset: int
    size: int  # Of one element, in bytes.
    count: int | None
    stride: int
    type: "Register | Block | None"
    access: str
    description: str


@dataclass
class Block:
    """A register file or an address map."""

    name: str
    size: int
    members: list[Member]
    description: str

    @property
    def holds_counters(self) -> bool:
        return self.name.endswith("_counters")


@dataclass
class Layout:
    """One file's types, each after those that it uses."""

    source: str
    addressed: bool  # Whether the places in the top block mean anything.
    enums: dict[str, Enum] = field(default_factory=dict)
    registers: dict[str, Register] = field(default_factory=dict)
    blocks: dict[str, Block] = field(default_factory=dict)
    top: Block = field(init=False)

    def places(self) -> Iterator[tuple[str, int, Member]]:
        """Every instance's path and byte address, through element 0 of each array."""

        def walk(block: Block, prefix: str, base: int) -> Iterator[tuple[str, int, Member]]:
            for member in block.members:
                yield prefix + member.name, base + member.offset, member
                if isinstance(member.type, Block):
                    yield from walk(member.type, f"{prefix}{member.name}_", base + member.offset)

        if self.addressed:
            yield from walk(self.top, "", 0)


def camel(name: str) -> str:
    return "".join(part.capitalize() for part in name.split("_"))


def load(path: Path, addressed: bool) -> Layout:
    compiler = RDLCompiler()
    compiler.compile_file(str(path))
    layout = Layout(path.name, addressed)
    layout.top = _block(compiler.elaborate().top, layout)
    return layout


def _description(node: AddressableNode | FieldNode) -> str:
    return str(node.get_property("desc", default=""))


def _type_name(node: AddressableNode) -> str:
    return node.orig_type_name or node.inst_name


def _field(node: FieldNode, layout: Layout) -> Field:
    encoding = node.get_property("encode")
    enum = None
    if encoding is not None:
        enum = encoding.type_name
        members = [Enumerator(item.name, item.value, item.rdl_desc or "") for item in encoding]
        layout.enums.setdefault(enum, Enum(enum, node.width, members))
    reset = node.get_property("reset")
    value = reset if isinstance(reset, int) else None
    return Field(node.inst_name, node.lsb, node.width, value, enum, _description(node))


def _register(node: RegNode, layout: Layout) -> Register | None:
    fields = [_field(item, layout) for item in node.fields()]
    if [item.name for item in fields] == ["value"]:
        return None
    name = _type_name(node)
    return layout.registers.setdefault(name, Register(name, fields, _description(node)))


def _block(node: AddressableNode, layout: Layout) -> Block:
    members = []
    for child in node.children():
        assert isinstance(child, AddressableNode)
        kind: Register | Block | None
        if isinstance(child, RegNode):
            kind = _register(child, layout)
            access = "r" * child.has_sw_readable + "w" * child.has_sw_writable
        else:
            block = _block(child, layout)
            kind = layout.blocks.setdefault(block.name, block)
            access = ""
        members.append(
            Member(
                name=child.inst_name,
                offset=child.raw_address_offset,
                size=child.size,
                count=child.array_dimensions[0] if child.array_dimensions else None,
                stride=child.array_stride or child.size,
                type=kind,
                access=access,
                description=_description(child),
            )
        )
    return Block(_type_name(node), node.size, members, _description(node))
