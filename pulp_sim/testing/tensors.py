"""The `t` that a binding gets."""

from collections.abc import Collection, Mapping

from pulp_sim.model.arguments import Buffer
from pulp_sim.model.numerics import Shape
from pulp_sim.support.errors import unknown

# One binding may serve operators that have only some of these, such as a layer with or without a bias.
_USUAL_NAMES = ("x", "w", "b", "y", "dx", "dw", "db", "dy")


class Tensors:
    """`t.x` is the buffer of x, or None if the operator has an x that this step does not use."""

    def __init__(
        self,
        buffers: Mapping[str, Buffer],
        shapes: Mapping[str, Shape],
        names: Collection[str],
        free_l1: int,
        cores: int,
    ) -> None:
        self._names = dict.fromkeys([*shapes, *names])
        vars(self).update(dict.fromkeys(_USUAL_NAMES) | self._names | dict(buffers))
        self.shapes, self.free_l1, self.cores = shapes, free_l1, cores

    def __getattr__(self, name: str) -> None:
        raise AttributeError(f"it uses an {unknown('tensor', name, vars(self).get('_names', ()))}")
