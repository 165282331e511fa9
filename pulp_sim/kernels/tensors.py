"""The `t` that a binding gets."""

from collections.abc import Collection, Mapping

from pulp_sim.model.arguments import Buffer
from pulp_sim.model.values import Shape
from pulp_sim.support.errors import unknown


class Tensors:
    """`t.x` is the buffer of x, or None if the operator has an x that this step does not use."""

    # One binding may serve operators that have only some of these, such as a layer with or without a bias.
    x = w = b = y = dx = dw = db = dy = None

    def __init__(
        self,
        buffers: Mapping[str, Buffer],
        shapes: Mapping[str, Shape],
        names: Collection[str],
        free_l1: int,
        cores: int,
    ) -> None:
        vars(self).update(buffers, shapes=shapes, free_l1=free_l1, cores=cores, _names=(*shapes, *names))

    def __getattr__(self, name: str) -> None:
        if name not in (names := vars(self).get("_names", ())):
            raise AttributeError(f"it uses an {unknown('tensor', name, dict.fromkeys(names))}")
