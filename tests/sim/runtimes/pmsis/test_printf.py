"""printf, against the C library of the host."""

import ctypes
import struct

import numpy as np
import pytest
from conftest import seeded
from hypothesis import given
from hypothesis import strategies as st

from pulp_sim import Cluster, InOut

LIBC = ctypes.CDLL(None)
FLAGS = st.text("-+ #0", max_size=3)
SIZES = st.builds(
    "{}{}".format, st.sampled_from(["", "1", "7", "30"]), st.sampled_from(["", ".", ".0", ".1", ".12"])
)


PRINTER = """#include <stdio.h>
int print(char *text, const char *format, void *values) { return vsnprintf(text, 1000, format, values); }
int print_string(char *text, const char *format, int width, int precision, const char *string)
{ return snprintf(text, 1000, format, width, precision, string, 65); }"""


def c_string(text):
    return np.frombuffer(text + b"\0", np.uint8)


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    (source := tmp_path_factory.mktemp("printf") / "print.c").write_text(PRINTER)
    cluster = Cluster(source)

    def call(function, template, *values):
        result = cluster.call(function, InOut(np.zeros(1000, np.uint8)), c_string(template.encode()), *values)
        return result["text"][: result.value].tobytes()

    return call


@pytest.fixture(scope="module")
def ours(call):
    return lambda template, values: call(
        "print", template, np.frombuffer(values + bytes(-len(values) % 8), "u8")
    )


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
def test_integers(ours, flags, sizes, length, kind, value):
    template = f"<%{flags}{sizes}{length}{kind}>"
    assert ours(template, struct.pack("<q", value)) == theirs(template, ctypes.c_longlong(value))


@seeded
@given(FLAGS, SIZES, st.sampled_from("fFeEgG"), st.floats(allow_subnormal=False))
def test_floats(ours, flags, sizes, kind, value):
    template = f"<%{flags}{sizes}{kind}>"
    assert ours(template, struct.pack("<d", value)) == theirs(template, ctypes.c_double(value))


@seeded
@given(st.integers(-9, 9), st.integers(-2, 9), st.text("abc%", max_size=8).map(str.encode))
def test_strings_with_sizes_from_the_arguments(call, width, precision, string):
    printed = call("print_string", "%*.*s|%c%%", width, precision, c_string(string))
    assert printed == theirs("%*.*s|%c%%", width, precision, string, 65)


def test_a_double_is_aligned_among_the_arguments(ours):
    assert ours("%d %.1f %d", struct.pack("<i4xdi", 1, 2.5, 3)) == b"1 2.5 3"


def test_a_directive_that_the_sdk_lacks_is_printed_and_takes_no_argument(ours):
    assert ours("%a %8.2A %jd %td %Lf %d", struct.pack("<i", 7)) == b"%a %A %jd %td %Lf 7"


def test_a_format_that_ends_inside_a_directive_is_printed_as_it_is(ours):
    assert ours("%d%% %-5l", struct.pack("<i", 7)) == b"7% %-5l"
