"""Putting a model's parts on a device."""

from dataclasses import replace
from functools import cache

from conditioning.parts import Parts, Recipe, find_encoder
from conditioning.runtime.devices import Device, choose_device
from conditioning.runtime.lookup import LookupRunner
from conditioning.runtime.runner import Runner

PRECISIONS = ("float32", "float16", "int8")


def choose_target(recipe: Recipe) -> Device:
    """The device, which is checked before anything is downloaded."""
    if recipe.precision not in PRECISIONS:
        raise ValueError(
            f"precision must be one of {', '.join(PRECISIONS)}, not {recipe.precision!r}"
        )
    if recipe.precision != "int8":
        return choose_device(recipe.device)
    if str(recipe.device).startswith("cuda"):
        raise ValueError('precision="int8" is for the CPU; on CUDA use "float16"')
    return choose_device("cpu" if recipe.device == "auto" else recipe.device)


def open_model(recipe: Recipe) -> tuple[Parts, Runner]:
    device = choose_target(recipe)
    found = find_encoder(recipe)
    if found.encoder is None or found.encoder.lookup or device.is_cuda:
        return open_runner(found.load_parts(), device)

    from conditioning.runtime.packed import PackedRunner  # This imports ONNX Runtime.

    parts = cache(found.load_parts)
    runner = PackedRunner.open(found.encoder, device, recipe.precision, None, meanwhile=parts)
    return parts(), runner


def open_runner(
    parts: Parts, device: Device, sibling: tuple[Parts, Runner] | None = None
) -> tuple[Parts, Runner]:
    """The runner, and the parts with any limit that opening them revealed.

    `sibling` is the text side of a caption encoder, whose session it may share.
    """
    encoder = parts.encoder
    if encoder is None:
        return _open_own_onnx(parts, device)
    if encoder.lookup and not device.is_cuda:
        return parts, LookupRunner(encoder.lookup, parts.pad_row is not None)

    from conditioning.runtime.packed import PackedRunner

    if sibling and isinstance(runner := sibling[1], PackedRunner):
        text_side = sibling[0].encoder
        if text_side and text_side.build is encoder.build:
            return parts, runner.sharing(encoder)
    return parts, PackedRunner.open(encoder, device, parts.recipe.precision, parts.pad_row)


def _open_own_onnx(parts: Parts, device: Device) -> tuple[Parts, Runner]:
    from conditioning.runtime.own_onnx import OnnxRunner, fetch_onnx

    if (precision := parts.recipe.precision) != "float32":
        raise ValueError(f"an ONNX file runs at its own precision, and cannot be made {precision}")
    place, tokenizer = parts.weights.place, parts.tokenizer
    runner = OnnxRunner(fetch_onnx(place, str(parts.weights.name)), device, tokenizer.vocab_size)
    positions = place.json("config.json").get("max_position_embeddings")
    # RoBERTa has two positions more than it takes tokens, which its tokenizer's config tells.
    stated = positions and place.json("tokenizer_config.json").get("model_max_length")
    frame = replace(tokenizer.frame, limit=runner.limit([positions, stated]))
    return replace(parts, tokenizer=replace(tokenizer, frame=frame)), runner
