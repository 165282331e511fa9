"""Linear layers, matrix products and attention."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from pulp_sim.network.autograd import Pass, type_of
from pulp_sim.network.layer import Declined, Form


def linear(run: Pass, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    type_of(input, weight)
    if weight.dim() != 2 or not input.dim():
        raise Declined("its weights are not a matrix")
    if bias is not None and bias.dim() != 1:
        raise Declined("its bias is not a vector")
    form = Form("linear", {"cin": input.shape[-1], "cout": len(weight), "bias": int(bias is not None)})
    y = run.apply([form], ["x"], x=input.reshape(-1, input.shape[-1]), w=weight, b=bias)["y"]
    return y.view(*input.shape[:-1], -1)


def matmul(run: Pass, input: Tensor, other: Tensor) -> Tensor:
    type_of(input, other)
    if min(input.dim(), other.dim()) < 2:
        raise Declined("it is not a product of two matrices")
    if other.dim() == 2:
        return run.product(input.reshape(1, -1, len(other)), other[None]).view(*input.shape[:-1], -1)
    batch = torch.broadcast_tensors(input[..., 0, 0], other[..., 0, 0])[0].shape
    a, b = (run.broadcast(each, (*batch, *each.shape[-2:])).flatten(0, -3) for each in (input, other))
    return run.product(a, b).unflatten(0, batch)


def attention(
    run: Pass,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    type_of(query, key, value)
    if attn_mask is not None or dropout_p or is_causal:
        raise Declined("attention has no mask and no dropout")
    if not query.shape == key.shape == value.shape or query.dim() < 2:
        raise Declined("attention has queries, keys and values of one shape")
    n, d = query.shape[-2:]
    if scale is not None and not math.isclose(scale, d**-0.5):
        raise Declined("attention has only the usual scale")
    q, k, v = (each.reshape(-1, n, d) for each in (query, key, value))  # each head is a sample
    return run.apply([Form("attention", {"n": n, "d": d})], ["q", "k", "v"], q=q, k=k, v=v)["y"].view(
        query.shape
    )


def multi_head_attention(
    run: Pass,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
    **rest: Any,
) -> tuple[Tensor, Tensor | None]:
    """The tensors are [tokens, batch, d], or have no batch. The projections always run on the cluster."""
    extras = bias_k, bias_v, rest.get("static_k"), rest.get("static_v")
    if add_zero_attn or any(each is not None for each in extras):
        raise Declined("attention has no extra keys or values")
    if in_proj_weight is None or rest.get("use_separate_proj_weight"):
        weights = tuple(rest[f"{n}_proj_weight"] for n in "qkv")
    else:
        weights = in_proj_weight.chunk(3)
    biases = [None] * 3 if in_proj_bias is None else in_proj_bias.chunk(3)
    q, k, v = (
        linear(run, x, weight, bias).unflatten(-1, (num_heads, -1)).movedim(0, -2)  # [batch, head, token, d]
        for x, weight, bias in zip((query, key, value), weights, biases, strict=True)
    )
    if is_causal and key_padding_mask is None and not need_weights:  # only then PyTorch takes the hint
        attn_mask = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).triu(1)
    mask, dropout_p = _score_mask(q, attn_mask, key_padding_mask), dropout_p * training
    try:
        y, shares = attention(run, q, k, v, mask, dropout_p), None
        if need_weights:
            run.fall_back(
                "the weights of attention", "the operator does not give them; pass need_weights=False"
            )
            shares = _shares(q, k, mask)
    except Declined as reason:
        run.fall_back("scaled_dot_product_attention", str(reason))
        if need_weights:
            y = (shares := functional.dropout(_shares(q, k, mask), dropout_p)) @ v
        else:
            y, shares = functional.scaled_dot_product_attention(q, k, v, mask, dropout_p), None
    y = linear(run, y.movedim(-2, 0).flatten(-2), out_proj_weight, out_proj_bias)
    return y, shares.mean(-3) if shares is not None and average_attn_weights else shares


def _shares(q: Tensor, k: Tensor, mask: Tensor | None) -> Tensor:
    return (q @ k.mT / math.sqrt(q.shape[-1]) + (0 if mask is None else mask)).softmax(-1)


def _score_mask(q: Tensor, pairs: Tensor | None, padding: Tensor | None) -> Tensor | None:
    """What MultiheadAttention's two masks add to the scores."""
    masks = [] if pairs is None else [pairs if pairs.dim() == 2 else pairs.unflatten(0, q.shape[:-2])]
    masks += [] if padding is None else [padding[..., None, None, :]]
    terms = [
        torch.where(each, -math.inf, 0).to(q.dtype) if each.dtype == torch.bool else each for each in masks
    ]
    return sum(terms[1:], terms[0]) if terms else None


LOWERINGS: dict[Any, Callable[..., Any]] = {
    functional.linear: linear,
    functional.scaled_dot_product_attention: attention,
    functional.multi_head_attention_forward: multi_head_attention,
    Tensor.__matmul__: matmul,
    **{getattr(owner, name): matmul for owner in (torch, Tensor) for name in ("matmul", "mm", "bmm")},
}
