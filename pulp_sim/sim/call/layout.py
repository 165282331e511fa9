"""A call as native/run/call.c takes it: a table of its data and their pointers, and all of their bytes."""

import array
from collections.abc import Sequence
from typing import Any

from pulp_sim.build import host
from pulp_sim.model.variation import BOUNDARY, Variation
from pulp_sim.sim.call.convention import Convention
from pulp_sim.sim.call.marshal import Datum

_HEADER_WORDS, _DATUM_WORDS = 7, 8  # of Layout and Datum in native/run/api.h


class Layout:
    def __init__(
        self,
        lib: Any,
        entry: int,
        convention: Convention,
        data: Sequence[Datum],
        variation: Variation,
        *,
        is_team: bool,
    ) -> None:
        frames = convention.frames()
        content, relocations = bytearray(convention.floats), list[int]()
        table = [entry, len(frames), is_team, convention.float_count, convention.word_count, len(data), 0]
        for words, pointers in frames:
            for offset, other in pointers:
                relocations += len(content) + offset, other.number
            content += words
        self.sizes = [0, 0]  # the bytes that it takes of each level
        offsets = None if variation.offsets is None else dict(variation.offsets)
        for datum in data:
            start, buffer, own, skew = len(content), datum.buffer, datum.content, 0
            if buffer:
                use = (
                    lib.USE_OUTPUT if datum.is_output else lib.USE_TENSOR if datum.writable else lib.USE_INPUT
                )
                level, alignment = buffer.memory == "l2", 8 if buffer.dtype.itemsize > 4 else 4
                level = level or datum.name in variation.in_l2
                if offsets is not None:
                    alignment, skew = BOUNDARY, offsets.get(datum.name, 0)
                    skew -= skew % buffer.dtype.itemsize
            else:
                use, level, alignment = lib.USE_STRUCT, False, 4
                for offset, other in datum.pointers:
                    relocations += start + offset, other.number
            if own is not None:
                content += own if isinstance(own, bytearray) else own.tobytes()
            is_callers = not (buffer or datum.is_copy)
            table += (
                use,
                level,
                datum.size,
                alignment,
                skew,
                is_callers,
                lib.NO_CONTENT if own is None else start,
                0,
            )
            self.sizes[level] += datum.size + -datum.size % 4
        table[_HEADER_WORDS - 1] = len(relocations) // 2
        self._words, self._content = table + relocations, content
        self._table = array.array("I")
        self._buffers: tuple[object, object] | None = None

    @property
    def content(self) -> bytes:
        return bytes(self._content)

    def buffers(self) -> tuple[object, object]:
        """The table and the bytes, for C. The sizes have to fit in the memories."""
        if not self._buffers:
            self._table, from_buffer = array.array("I", self._words), host.ffi().from_buffer
            self._buffers = from_buffer(self._table), from_buffer(self._content)
        return self._buffers

    def address_of(self, datum: Datum) -> int:
        """Where C has last placed it."""
        return self._table[_HEADER_WORDS + _DATUM_WORDS * (datum.number + 1) - 1]
