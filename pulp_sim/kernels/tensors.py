"""The `t` that a binding gets."""

from collections.abc import Collection, Mapping

from pulp_sim.model.arguments import Buffer, Settings
from pulp_sim.model.values import Shape
from pulp_sim.model.variation import Setting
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
        settings: Settings,
    ) -> None:
        vars(self).update(
            buffers, shapes=shapes, free_l1=free_l1, cores=cores, _names=(*shapes, *names), _settings=settings
        )

    def __getattr__(self, name: str) -> None:
        if name not in (names := vars(self).get("_names", ())):
            raise AttributeError(f"it uses an {unknown('tensor', name, dict.fromkeys(names))}")


def setting_of(tensors: Tensors, field: str, default: int) -> Setting:
    """For a binding whose tensors depend on a field. It is no method, since any name may be a tensor's."""
    settings: Settings = vars(tensors)["_settings"]
    return settings.get(field, default)


def with_buffers(tensors: Tensors, **buffers: Buffer | None) -> Tensors:
    other = Tensors.__new__(Tensors)
    vars(other).update(vars(tensors), **buffers)
    return other
