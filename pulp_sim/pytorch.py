"""The way in from PyTorch. Only calling it needs torch."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pulp_sim.model.engine import INTERPRETER_FIRST, choose_engine
from pulp_sim.model.target import Target
from pulp_sim.network.ledger import Ledger
from pulp_sim.network.library import Library
from pulp_sim.network.session import Session
from pulp_sim.report.network import NetworkReport
from pulp_sim.report.terminal import progress
from pulp_sim.sim.cluster import target_with
from pulp_sim.support.errors import Error
from pulp_sim.support.files import StrPath
from pulp_sim.support.validate import instance, whole_number

if TYPE_CHECKING:
    from pulp_sim.network.export.program import TrainingProgram
    from pulp_sim.network.module import Emulated


def emulate(
    model: Any,
    *,
    kernels: Any = None,
    target: Target | str | None = None,
    timing: bool = True,
    strict: bool = False,
    checks: bool = True,
    cores: int | None = None,
    isa: str | None = None,
    engine: str = "auto",
    save_to: StrPath = ".pulp-sim",
) -> "Emulated":
    """A module with the parameters of `model`, whose layers run forward and backward on the cluster."""
    _check_model("emulate", model)
    from pulp_sim.network.module import Emulated

    library = _library(kernels, target, cores, isa, checks, engine)
    ledger = Ledger(library.target, Path(save_to).absolute())
    return Emulated(model, Session(library, timing, strict, ledger), NetworkReport)


def export(
    model: Any,
    example: Any,
    *,
    loss: Any,
    optimizer: Any,
    accumulate: int = 1,
    kernels: Any = None,
    target: Target | str | None = None,
    checks: bool = True,
    cores: int | None = None,
    isa: str | None = None,
    engine: str = "auto",
    save_to: StrPath = ".pulp-sim",
) -> "TrainingProgram":
    """The training step of `model` as one C program, for batches like `example`, which is (x, target)."""
    _check_model("export", model)
    import torch

    from pulp_sim.network.capture.training import captured
    from pulp_sim.network.export.program import TrainingProgram

    is_pair = isinstance(example, tuple | list) and len(example) == 2
    if not is_pair or not all(isinstance(each, torch.Tensor) for each in example):
        raise Error("the example must be a pair of tensors, (x, target)")
    x, wanted = (each.detach().clone() for each in example)
    accumulate = whole_number("accumulate", accumulate)
    library = _library(kernels, target, cores, isa, checks, engine, is_for_c=True)
    training = captured(model, x, wanted, loss, optimizer, library)
    ledger = Ledger(library.target, Path(save_to).absolute())
    return TrainingProgram(
        training, (x, wanted), accumulate, library, ledger, checks, NetworkReport, progress
    )


def _check_model(verb: str, model: Any) -> None:
    if not importlib.util.find_spec("torch"):
        raise Error(f"{verb} needs PyTorch; install pulp-sim with its extra [torch]")
    from torch import jit, nn

    from pulp_sim.network.module import Emulated

    if isinstance(instance("model", model, nn.Module, "a torch.nn.Module"), jit.ScriptModule | Emulated):
        raise Error("the model must be a plain module, and not a scripted, traced or emulated one")


def _library(
    kernels: Any,
    target: Target | str | None,
    cores: int | None,
    isa: str | None,
    checks: bool,
    engine: str,
    *,
    is_for_c: bool = False,
) -> Library:
    return Library(
        kernels,
        target_with(target, cores),
        isa,
        checks,
        choose_engine(engine, auto=INTERPRETER_FIRST),
        is_for_c=is_for_c,
    )
