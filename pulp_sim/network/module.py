"""The module that stands in for a user's model."""

from collections.abc import Callable
from typing import Any, Self

from torch import nn

from pulp_sim.network.interception import run_model
from pulp_sim.network.session import Session

_SHARED = "_parameters", "_buffers", "_non_persistent_buffers_set", "_modules"


class Emulated(nn.Module):
    """It shares the model's parameters, buffers and submodules, so its state_dict() has the same keys."""

    def __init__(self, model: nn.Module, session: Session, report: Callable[[Session], Any]) -> None:
        super().__init__()
        self.__dict__.update({name: vars(model)[name] for name in _SHARED}, training=model.training)
        self.__dict__.update(_model=model, _session=session, _report=report)  # the model is no submodule

    def __getattr__(self, name: str) -> Any:
        if "_model" not in vars(self) or name.startswith("__"):  # while it is being copied
            raise AttributeError(name)
        return getattr(self._model, name)

    def __getitem__(self, key: Any) -> Any:
        return self._model[key]

    def train(self, mode: bool = True) -> Self:
        self._model.train(mode)
        self.training = mode
        return self

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return run_model(self._session, self._model, args, kwargs)

    def report(self) -> Any:
        """What each layer and step took in the latest pass that ran it, and all that was ever found."""
        self._session.time_rows()
        return self._report(self._session)
