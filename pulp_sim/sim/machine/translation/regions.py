"""Divides hot instructions into basic blocks, and blocks into regions. A region becomes one C function."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pulp_sim.isa.row import Row
from pulp_sim.model.target import L2_BASE

LONGEST_BLOCK = 128
_LARGEST_REGION = 2500  # instructions; the compiler's time grows faster than the size of a function


class Instruction(NamedTuple):
    pc: int
    row: Row
    rd: int
    rs1: int
    rs2: int
    rs3: int
    imm: int
    imm2: int
    rounding: int
    traits: int
    in_l2: bool
    loop: int
    object: int
    loop_starts: tuple[int, ...] | None  # if hardware loops may end here: where those are likely to start

    @property
    def slot(self) -> int:
        """Its position among the halfwords of the code."""
        return (self.pc - L2_BASE) // 2

    @property
    def next(self) -> int:
        return self.pc + self.row.size

    @property
    def target(self) -> int:
        """Of a branch or a direct jump."""
        return self.pc + self.imm & 0xFFFF_FFFF

    @property
    def likely_window(self) -> int:
        """Of an access: its position in Setting.windows."""
        return (2 if self.row.operation == "STORE" else 1) if self.in_l2 else 0

    @property
    def computes_float(self) -> bool:
        return self.row.effect.startswith("fd =")

    @property
    def transfers_control(self) -> bool:
        return self.row.operation in ("BRANCH", "JUMP", "JUMP_REGISTER")

    @property
    def ends_block(self) -> bool:
        return self.transfers_control or self.loop_starts is not None

    @property
    def successors(self) -> tuple[int, ...]:
        """Where control may go and stay in one region. A call or a return always leaves it."""
        return *self.own_successors, *(self.loop_starts or ())

    @property
    def own_successors(self) -> tuple[int, ...]:
        if self.row.operation == "BRANCH":
            return self.target, self.next
        if self.transfers_control:
            return (self.target,) if self.row.operation == "JUMP" and not self.rd else ()
        return (self.next,)


Block = list[Instruction]


@dataclass(eq=False)
class Region:
    blocks: dict[int, Block] = field(default_factory=dict)  # by address, in order
    in_haste: bool = False  # it is written to compile quickly, and runs more slowly

    @property
    def instructions(self) -> Iterator[Instruction]:
        return (it for block in self.blocks.values() for it in block)

    @property
    def slots(self) -> list[int]:
        return [it.slot for it in self.instructions]

    def entries(self) -> list[int]:
        """Where the interpreter may hand over: the blocks that none leads to, and the head of each loop."""
        edges = [(start, to) for start, block in self.blocks.items() for to in block[-1].successors]
        reached, heads = {to for _, to in edges}, {to for start, to in edges if to <= start}
        return [start for start in self.blocks if start not in reached or start in heads]

    def longest_paths(self) -> dict[int, int]:
        """For each entry, the most instructions that can run before another entry or an exit is reached."""
        entries, longest = set(self.entries()), dict[int, int]()
        for start, block in reversed(self.blocks.items()):
            onward = [longest[to] for to in block[-1].successors if to in self.blocks and to not in entries]
            longest[start] = len(block) + max(onward, default=0)
        return {start: longest[start] for start in entries}


def regions_of(hot: Mapping[int, Instruction]) -> list[Region]:
    blocks = _blocks(hot)
    leader = {start: start for start in blocks}

    def first_of(start: int) -> int:
        while leader[start] != start:
            leader[start] = start = leader[leader[start]]
        return start

    for start, block in blocks.items():
        for successor in filter(blocks.__contains__, block[-1].successors):
            leader[first_of(successor)] = first_of(start)
    regions: dict[tuple[int, int], Region] = {}
    sizes = Counter[int]()
    for start, block in blocks.items():
        group = first_of(start)
        regions.setdefault((group, sizes[group] // _LARGEST_REGION), Region()).blocks[start] = block
        sizes[group] += len(block)
    return list(regions.values())


def _blocks(hot: Mapping[int, Instruction]) -> dict[int, Block]:
    jumped_to = {to for it in hot.values() if it.ends_block for to in it.successors}
    fallen_into = Counter(it.next for it in hot.values() if not it.ends_block)
    starts = [pc for pc in hot if pc in jumped_to or fallen_into[pc] != 1]
    is_start, blocks = set(starts), {}
    for start in starts:
        block = blocks[start] = [hot[start]]
        while not block[-1].ends_block and (pc := block[-1].next) in hot and pc not in is_start:
            if len(block) == LONGEST_BLOCK:
                starts.append(pc)
                break
            block.append(hot[pc])
    return dict(sorted(blocks.items()))
