"""printf, against the C library of the host."""

import ctypes
import struct

from conftest import seeded
from hypothesis import given
from hypothesis import strategies as st

from pulp_sim.sim.pmsis.printf import Formatter

LIBC = ctypes.CDLL(None)
VALUES, STRING = 1000, 2000  # addresses
FLAGS = st.text("-+ #0", max_size=3)
SIZES = st.builds(
    "{}{}".format, st.sampled_from(["", "1", "7", "30"]), st.sampled_from(["", ".", ".0", ".1", ".12"])
)


def ours(template, values, string=b""):
    memory = (template.encode().ljust(VALUES, b"\0") + values).ljust(STRING, b"\0") + string + b"\0"

    def read(address, size):
        return memory[address : address + size]

    return b"".join(Formatter(read, lambda *at: read(*at).partition(b"\0")[0], None, VALUES).pieces(0))


def theirs(template, *values):
    LIBC.snprintf(text := ctypes.create_string_buffer(1000), 1000, template.encode(), *values)
    return text.value


@seeded
@given(
    FLAGS,
    SIZES,
    st.sampled_from(["", "h", "hh", "ll"]),
    st.sampled_from("diuoxX"),
    st.integers(-(1 << 63), (1 << 63) - 1),
)
def test_integers(flags, sizes, length, kind, value):
    template = f"<%{flags}{sizes}{length}{kind}>"
    assert ours(template, struct.pack("<q", value)) == theirs(template, ctypes.c_longlong(value))


@seeded
@given(FLAGS, SIZES, st.sampled_from("fFeEgG"), st.floats(allow_subnormal=False))
def test_floats(flags, sizes, kind, value):
    template = f"<%{flags}{sizes}{kind}>"
    assert ours(template, struct.pack("<d", value)) == theirs(template, ctypes.c_double(value))


@seeded
@given(st.integers(-9, 9), st.integers(-2, 9), st.text("abc%", max_size=8).map(str.encode))
def test_strings_with_sizes_from_the_arguments(width, precision, string):
    values = struct.pack("<4i", width, precision, STRING, 65)
    assert ours("%*.*s|%c%%", values, string) == theirs("%*.*s|%c%%", width, precision, string, 65)


def test_a_double_is_aligned_among_the_arguments():
    assert ours("%d %.1f %d", struct.pack("<i4xdi", 1, 2.5, 3)) == b"1 2.5 3"


def test_a_directive_that_the_sdk_lacks_is_printed_and_takes_no_argument():
    assert ours("%a %8.2A %jd %td %Lf %d", struct.pack("<i", 7)) == b"%a %A %jd %td %Lf 7"
