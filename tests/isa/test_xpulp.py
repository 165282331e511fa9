"""PULP's instructions: against what its assembler and GVSoC make of them, and against the manual."""

import csv
import functools
import itertools
import re

import numpy as np
import pytest
from conftest import DATA

from pulp_sim import Build, BuildError, Cluster, Error, In, Out, Target
from pulp_sim.isa.disassembler import Disassembler
from pulp_sim.isa.table import extension_rows

with (DATA / "xpulp" / "instructions.csv").open() as lines:
    RECORDED = [
        {k: v if k == "instruction" else int(v, 16) for k, v in row.items()} for row in csv.DictReader(lines)
    ]

# GVSoC's decoder has these two the wrong way round, so each recorded result is that of the other.
SWAPPED = {"vfsgnj.ah": "vfsgnj.r.ah", "vfsgnj.r.ah": "vfsgnj.ah"}


def results_of(write, texts, operands):
    """What each instruction leaves in a0, when it starts with a row of `operands` in a0 to a3."""
    loads = "lw a0, 0(t0); lw a1, 4(t0); lw a2, 8(t0); lw a3, 12(t0); addi t0, t0, 16"
    # A loop for each instruction, and an indirect jump between loops, keep the translated functions small.
    body = "".join(
        f"li t2, {len(list(rows))}\n1: {loads}\n{text}\nsw a0, 0(t1); addi t1, t1, 4\n"
        "addi t2, t2, -1; bnez t2, 1b; la t3, 2f; jr t3\n2:\n"
        for text, rows in itertools.groupby(texts)
    )
    source = write("all.S", f".globl run\nrun: mv t0, a0\nmv t1, a1\n{body}ret\n")
    cluster = Cluster(source, isa="xgap9", checks=False, target=Target(l1=1 << 20))
    result = cluster.call("run", In(np.uint32(operands)), Out(len(texts), np.uint32, name="y"))
    assert not result.notes
    return result["y"].tolist()


@pytest.mark.parametrize("tier", ["interpreter", pytest.param("translator", marks=pytest.mark.slow)])
def test_each_recorded_instruction_gives_its_result(write, monkeypatch, tier):
    monkeypatch.setenv("PULP_SIM_ENGINE", tier)
    texts = [
        re.sub(r"\S+", lambda name: SWAPPED.get(name[0], name[0]), row["instruction"]) for row in RECORDED
    ]
    results = results_of(write, texts, [[row[f"a{n}"] for n in range(4)] for row in RECORDED])
    pairs = zip(RECORDED, results, strict=True)
    wrong = {
        row["instruction"].split()[0]: [f"{value:x}" for value in (*list(row.values())[2:7], got)]
        for row, got in pairs
        if (got ^ row["result"]) & row["mask"]
    }
    assert not wrong


def test_each_recorded_instruction_assembles_to_its_word_and_back(write):
    words = np.uint32([row["word"] for row in RECORDED]).tobytes()
    disassembler = Disassembler(words, 0, "xgap9")
    for texts in [row["instruction"] for row in RECORDED], map(disassembler.text_at, range(0, len(words), 4)):
        (built,) = Build(write("all.S", "\n".join(texts) + "\n"), isa="xgap9").objects(1)
        assert words in built.code


def test_no_two_rows_have_one_encoding():
    rows = extension_rows("xgap9")
    assert len({(row.mask, row.match) for row in rows}) == len(rows) > 400


def halves(low, high):
    return low % 65536 | high % 65536 << 16


def floats(suffix, low, high):
    bits = (
        np.float16([low, high]).view(np.uint16)
        if suffix == "h"
        else np.float32([low, high]).view(np.uint32) >> 16
    )
    return halves(*map(int, bits))


def single(value):
    return int(np.float32(value).view(np.uint32))


# The instruction, a0 to a2 before it, and a0 afterwards.
FROM_THE_MANUAL = [
    ("p.clipr a0, a1, a2", 0, 0, 0xFFFFFFFF, 0),  # the lower limit is tested first
    ("p.clipur a0, a1, a2", 0, 5, 0xFFFFFFF0, 0xFFFFFFF0),
    ("p.bitrev a0, a1, 4, 0", 0, 0xC64A5933, 0, 0x0CC9A526),
    ("p.bitrev a0, a1, 4, 1", 0, 0xC64A5933, 0, 0x0CC65A19),
    ("p.bitrev a0, a1, 4, 2", 0, 0xC64A5933, 0, 0x216B244B),
    ("pv.pack.h.h a0, a1, a2", 0, halves(1, 2), halves(3, 4), halves(4, 2)),
    ("pv.cplxconj.h a0, a1", 0, halves(5, 7), 0, halves(5, -7)),
    ("pv.cplxmul.h.r a0, a1, a2", halves(1, 9), halves(16384, 8192), halves(800, 400), halves(300, 9)),
    ("pv.cplxmul.h.i.div4 a0, a1, a2", halves(1, 9), halves(16384, 8192), halves(800, 400), halves(1, 100)),
    ("pv.subrotmj.h a0, a1, a2", 0, halves(10, 30), halves(2, 6), halves(24, -8)),
    ("pv.subrotmj.h.div8 a0, a1, a2", 0, halves(10, 30), halves(2, 6), halves(3, -1)),
    ("pv.add.h.div2 a0, a1, a2", 0, halves(32767, -7), halves(1, 2), halves(-16384, -3)),
    ("pv.sub.h.div4 a0, a1, a2", 0, halves(20, -7), halves(3, 2), halves(4, -3)),
    ("fcvt.h.ah a0, a1", 0, floats("ah", 1.5, 0), 0, floats("h", 1.5, 0)),
    ("fcvt.h.ah a0, a1, rtz", 0, floats("ah", 1e6, 0), 0, floats("h", 65504, 0)),
    ("fneg.ah a0, a1", 0, floats("ah", -2, 0), 0, floats("ah", 2, 0)),
    ("fgt.ah a0, a1, a2", 0, floats("ah", 3, 0), floats("ah", 2, 0), 1),
    *(
        row
        for s in ("h", "ah")
        for pair in [functools.partial(floats, s)]
        for row in [
            (f"vfmre.{s} a0, a1, a2", pair(10, 1), pair(2, 3), pair(4, 5), pair(2, -14)),
            (f"vfmre.r.{s} a0, a1, a2", pair(10, 1), pair(2, 3), pair(4, 5), pair(2, -11)),
            (f"vfcvt.x.{s} a0, a1", 0, pair(2.75, -2.5), 0, halves(3, -2)),
            (f"vfcvt.x.{s} a0, a1", 0, pair(40000, np.nan), 0, halves(32767, 32767)),
            (f"vfcvt.xu.{s} a0, a1", 0, pair(3.5, -2), 0, halves(4, 0)),
            (f"vfclass.{s} a0, a1", 0, pair(-np.inf, 0), 0, halves(1, 16)),
            (f"vfdiv.{s} a0, a1, a2", 0, pair(3, -1), pair(2, 0), pair(1.5, -np.inf)),
            (f"vfdiv.r.{s} a0, a1, a2", 0, pair(3, -1), pair(2, 0), pair(1.5, -0.5)),
            (f"vfsqrt.{s} a0, a1", 0, pair(9, 0.25), 0, pair(3, 0.5)),
            (f"fmulex.s.{s} a0, a1, a2", 0, pair(255, 1), pair(-255, 2), single(-65025)),
            (f"fmacex.s.{s} a0, a1, a2", single(0.5), pair(255, 1), pair(255, 2), single(65025.5)),
            (f"vfabs.{s} a0, a1", 0, pair(-2, 3), 0, pair(2, 3)),
        ]
    ),
]


@pytest.mark.parametrize("tier", ["interpreter", "translator"])
def test_the_instructions_that_gvsoc_lacks_or_gets_wrong(write, monkeypatch, tier):
    monkeypatch.setenv("PULP_SIM_ENGINE", tier)
    texts, operands = [row[0] for row in FROM_THE_MANUAL], [[*row[1:4], 0] for row in FROM_THE_MANUAL]
    results = results_of(write, texts, operands)
    assert list(zip(texts, map(hex, results), strict=True)) == [
        (row[0], hex(row[4])) for row in FROM_THE_MANUAL
    ]


@pytest.mark.parametrize(
    ("isa", "statement", "words"),
    [
        ("xgap9", "p.mack a0, a1, a2", "k.S:3: error: unknown mnemonic 'p.mack'"),
        ("xpulpv2", "vfmac.h a0, a1, a2", "k.S:3: error: vfmac.h is not in xpulpv2; it needs --isa xgap9"),
        ("xgap9", "p.mac a0, a1", "k.S:3: error: p.mac takes"),
        ("xgap9", "p.lw a0, 2048(a1!)", "k.S:3: error: p.lw: 2048 is not from -2048 to 2047"),
        ("xgap9", "p.lw a0, 2 * 1024(a1!)", "k.S:3"),
        ("xgap9", "lp.setupi x0, 2, 1f; .zero 60; 1: nop", "at most 62 bytes"),
        ("rv32imfc", "p.mac a0, a1, a2", "need --isa xpulpv2"),
    ],
)
def test_what_cannot_be_assembled_is_named_with_its_line(write, isa, statement, words):
    with pytest.raises(BuildError) as error:
        Build(write("k.S", f"/* a comment */\nnop\n{statement}\n"), isa=isa).objects(1)
    assert words in str(error.value)


def test_macros_comments_and_other_spellings_of_assembly(write):
    text = """
        .macro step sum, from, by   # p.unknown in a comment
        p.lw t0, \\by(\\from!); P.MAC \\sum, t0, t0
        .endm
        .globl run
        run: li a2, 0; lp.setup x1, a1, (.Lend)
        step a2, a0, 2 * 2
        .Lend: lw zero, 4(a0!)
        p.beqimm a1, -3, run
        add a0, a2, 1; ret
        .ascii "p.x; pv.y!"
    """
    assert Cluster(write("k.S", text), isa="xpulpv2").call("run", np.int32([2, 9, 3, 9]), 2).value == 14


def test_unicorn_refuses_such_code(write):
    with pytest.raises(Error, match="Unicorn cannot run xgap9 code"):
        Cluster(write("f.c", "void f(void) {}"), isa="xgap9", engine="unicorn").call("f")


def test_an_instruction_of_pulp_has_its_own_line(write):
    cluster = Cluster(write("k.S", ".globl k\nk: addi a0, a0, 8\np.lw a0, 4(a0!)\nret\n"), isa="xgap9")
    (finding,) = cluster.call("k", np.int32([1, 2]), raises=False).findings
    assert (finding.kind, finding.line) == ("out-of-bounds", 3)


def test_a_branch_compares_with_an_expression(write):
    source = write("k.S", ".globl k\nk: p.beqimm a0, (1 - 4), 1f\nli a0, 0\n1: ret\n")
    assert [Cluster(source, isa="xpulpv2").call("k", n).value for n in (-3, 3)] == [-3, 0]
