"""A case with its data in buffers, the call that passes them, and the judge of its outputs."""

from typing import NamedTuple

from pulp_sim.cases.judge import Judge
from pulp_sim.kernels.kernel import Kernel
from pulp_sim.kernels.tensors import Tensors
from pulp_sim.model.arguments import Buffer, Call, In, InOut, Out, Settings
from pulp_sim.model.case import Case
from pulp_sim.model.values import Array
from pulp_sim.ops.op import Op, Vectors
from pulp_sim.support.errors import Unsupported


class BoundCase(NamedTuple):
    case: Case
    judge: Judge
    call: Call


def bind(
    kernel: Kernel, case: Case, vectors: Vectors, free_l1: int, cores: int, settings: Settings
) -> BoundCase:
    if kernel.bindings.outputs:
        vectors = vectors._replace(
            expected={n: e for n, e in vectors.expected.items() if kernel.has_output(n)}
        )
    judge, op = Judge(kernel, case, vectors), kernel.op
    buffers = _buffers(op, case, vectors, judge.starts)
    tensors = Tensors(buffers, op.tensors(case.params), op.input_names, free_l1, cores, settings)
    return BoundCase(case, judge, kernel.call(case.step, case.params, tensors))


def _buffers(op: Op, case: Case, vectors: Vectors, starts: dict[str, Array]) -> dict[str, Buffer]:
    params = case.params
    in_l2 = op.tensors(params) if case.in_l2 else op.in_l2(params)
    buffers: dict[str, Buffer] = {}
    for name, data in vectors.inputs.items():
        buffers[name] = In(data, name=name, memory="l2" if name in in_l2 else "l1")
    for name, expected in vectors.expected.items():
        memory = "l2" if name in in_l2 else "l1"
        if name in starts:
            buffers[name] = InOut(starts[name], name=name, memory=memory)
        else:
            buffers[name] = Out(expected.values.shape, op.dtype(params, name), name=name, memory=memory)
    if case.variation.shared:
        _share(buffers, *case.variation.shared)
    return buffers


def _share(buffers: dict[str, Buffer], output: str, source: str) -> None:
    blank, given = buffers.get(output), buffers.get(source)
    if not (isinstance(blank, Out) and isinstance(given, In) and given.data is not None):
        raise Unsupported(f"{output} cannot take the place of {source}")
    if (blank.shape, blank.dtype) != (given.shape, given.dtype):
        raise Unsupported(f"{output} and {source} have different shapes or types")
    buffers[output] = buffers[source] = InOut(given.data, name=output, memory=given.memory)
