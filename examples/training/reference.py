"""The network of network.c in numpy: a formula for each tensor, in the order in which they are computed."""

from types import SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SIDE, NARROW, WIDE, CLASSES = 8, 8, 12, 10

ACTIVATIONS = {
    "conv": (NARROW, SIDE, SIDE),
    "relu1": (NARROW, SIDE, SIDE),
    "depthwise": (NARROW, SIDE, SIDE),
    "pointwise": (WIDE, SIDE, SIDE),
    "relu2": (WIDE, SIDE, SIDE),
    "pool": (WIDE, SIDE // 2, SIDE // 2),
    "logits": (CLASSES,),
}
WEIGHTS = {
    "conv_w": (NARROW, 1, 3, 3),
    "conv_b": (NARROW,),
    "depthwise_w": (NARROW, 3, 3),
    "pointwise_w": (WIDE, NARROW),
    "linear_w": (CLASSES, WIDE * SIDE * SIDE // 4),
    "linear_b": (CLASSES,),
}


def initial_weights(random):
    """Biases start at zero, and the rest with a variance of 1 over their fan-in."""
    return {
        name: (random.normal(size=shape) / np.sqrt(np.prod(shape[1:])) * (len(shape) > 1)).astype(np.float32)
        for name, shape in WEIGHTS.items()
    }


def windows(x):
    """The 3x3 window around each pixel of x[c, h, w], with a padding of 1, as [c, h, w, 3, 3]."""
    return sliding_window_view(np.pad(x, ((0, 0), (1, 1), (1, 1))), (3, 3), (1, 2))


def quads(x):
    """The four inputs of each output of the 2x2 pooling, as [c, h/2, w/2, 4]."""
    c, h, w = x.shape
    return x.reshape(c, h // 2, 2, w // 2, 2).swapaxes(2, 3).reshape(c, h // 2, w // 2, 4)


def unpool(x, gradient):
    """The input gradient of max pooling. In a tie, the first maximum gets the gradient."""
    spread = (np.arange(4) == quads(x).argmax(-1)[..., None]) * gradient[..., None]
    return spread.reshape(*gradient.shape, 2, 2).swapaxes(2, 3).reshape(x.shape)


def log_softmax(x):
    return x - x.max() - np.log(np.exp(x - x.max()).sum())


def descent(name):
    return lambda t: getattr(t, name) - t.rate * getattr(t, f"d_{name}")


FORWARD = {
    "conv": lambda t: np.einsum("cijuv,ocuv->oij", windows(t.image), t.conv_w) + t.conv_b[:, None, None],
    "relu1": lambda t: np.maximum(t.conv, 0),
    "depthwise": lambda t: np.einsum("cijuv,cuv->cij", windows(t.relu1), t.depthwise_w),
    "pointwise": lambda t: np.einsum("oc,cij->oij", t.pointwise_w, t.depthwise),
    "relu2": lambda t: np.maximum(t.pointwise, 0),
    "pool": lambda t: quads(t.relu2).max(-1),
    "logits": lambda t: t.linear_w @ t.pool.ravel() + t.linear_b,
    "loss": lambda t: -t.target[None] @ log_softmax(t.logits),
}
TRAIN_STEP = FORWARD | {
    "d_logits": lambda t: np.exp(log_softmax(t.logits)) - t.target,
    "d_linear_w": lambda t: np.outer(t.d_logits, t.pool),
    "d_linear_b": lambda t: t.d_logits,
    "d_pool": lambda t: (t.d_logits @ t.linear_w).reshape(t.pool.shape),
    "d_relu2": lambda t: unpool(t.relu2, t.d_pool),
    "d_pointwise": lambda t: t.d_relu2 * (t.pointwise > 0),
    "d_pointwise_w": lambda t: np.einsum("oij,cij->oc", t.d_pointwise, t.depthwise),
    "d_depthwise": lambda t: np.einsum("oc,oij->cij", t.pointwise_w, t.d_pointwise),
    "d_depthwise_w": lambda t: np.einsum("cijuv,cij->cuv", windows(t.relu1), t.d_depthwise),
    "d_relu1": lambda t: np.einsum("cijuv,cuv->cij", windows(t.d_depthwise), t.depthwise_w[:, ::-1, ::-1]),
    "d_conv": lambda t: t.d_relu1 * (t.conv > 0),
    "d_conv_w": lambda t: np.einsum("cijuv,oij->ocuv", windows(t.image), t.d_conv),
    "d_conv_b": lambda t: t.d_conv.sum((1, 2)),
    **{f"new_{name}": descent(name) for name in WEIGHTS},
}


def in_double(tensors):
    return SimpleNamespace(**{name: np.asarray(values, np.float64) for name, values in tensors.items()})


def evaluate(formulas, inputs):
    """Computes every tensor, and returns them by name."""
    tensors = in_double(inputs)
    for name, formula in formulas.items():
        setattr(tensors, name, formula(tensors))
    return vars(tensors)


def first_divergence(formulas, tensors):
    """Describes the first tensor that does not follow from the ones before it, or returns None.

    Each formula gets the cluster's own inputs. Two independent runs would drift apart as soon as rounding
    changed the sign of one ReLU's input, even if both were correct.
    """
    tensors = in_double(tensors)
    for name, formula in formulas.items():
        actual, expected = getattr(tensors, name), formula(tensors)
        wrong = ~(np.abs(actual - expected) <= 1e-4 * np.abs(expected).max() + 1e-6)
        if wrong.any():
            index = tuple(np.argwhere(wrong)[0].tolist())
            values = f"{actual[index]:.7g} on the cluster and {expected[index]:.7g} in numpy"
            return f"{name}{list(index)} is {values} ({wrong.sum()} of {wrong.size} elements differ)"
    return None
