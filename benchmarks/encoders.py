"""From text to states, through Python."""

import tempfile
from pathlib import Path

import numpy as np

import conditioning
from benchmarks.texts import Texts
from benchmarks.timing import duration, race, ratio, seconds

_CASES = [
    (1, "short"),
    (16, "short"),
    (64, "short"),
    (1024, "short"),
    (1, "long"),
    (16, "long"),
    (1024, "long"),
]
_ROUNDS = {1: 21, 16: 6, 64: 3, 1024: 3}
# A contender that would take longer on a batch is timed on a part of it, and scaled up.
_PATIENCE = 8.0
_REST = 0.25


def run(report, options):
    header = ["(a) upstream", "(b) best PyTorch", "(c) plain export"]
    title = f"Encoders on {options.device}, {options.precision}"
    report.table(title, "Model", "Texts", "Ours", *header, "int8 over ours")
    for family in options.families:
        with tempfile.TemporaryDirectory() as scratch:
            _run_family(report, options, family, Path(scratch))


def _run_family(report, options, family, scratch):
    from benchmarks.peers import make_peers

    source, texts = family.source(options.data), Texts(options.data, family.language)
    model = conditioning.load(source, device=options.device, precision=options.precision)
    contenders = {"ours": lambda batch: model.condition(batch, family.max_len).states}
    contenders |= make_peers(
        family, options.data, model.dim, options.device, options.precision, scratch
    )
    tolerance = 1e-4 if options.precision == "float32" else 2e-2
    for count, length in ((1, "short"), (3, "long"), (5, "short")):  # Also compiles and warms up.
        _check_agreement(contenders, texts.take(count, length), model, family.max_len, tolerance)
    if options.device == "cpu" and family.name.startswith(("irodori", "flan")):
        rough = conditioning.load(source, precision="int8")
        contenders["int8"] = lambda batch: rough.condition(batch, family.max_len)
    for count, length in _CASES:
        if count != 64 or family.name == "flan-t5-small":
            times, scaled = _time(contenders, texts, count, length)
            _show(report, family, f"{count:,} {length}", times, scaled)


def _check_agreement(contenders, batch, model, max_len, tolerance):
    expected, mask = model.condition(batch, max_len)
    for name, function in contenders.items():
        difference = np.asarray(function(batch))[mask] - expected[mask]
        if not np.linalg.norm(difference) < tolerance * np.linalg.norm(expected[mask]):
            raise RuntimeError(f"the peer {name} computes something else")


def _time(contenders, texts, count, length):
    sample, parts = texts.take(min(count, 16), length), {}
    for name, function in contenders.items():
        each = seconds(function, sample) / len(sample)
        parts[name] = min(count, max(int(_PATIENCE / each), 16))

    def on_part(name):
        return lambda batch: contenders[name](batch[: parts[name]])

    scaled = {name for name in parts if parts[name] < count}
    batches = [texts.take(count, length) for _ in range(1 if scaled else _ROUNDS[count])]
    times = race({name: on_part(name) for name in contenders}, batches, _REST)
    return {name: time * count / parts[name] for name, time in times.items()}, scaled


def _show(report, family, case, times, scaled):
    peers = ["a", min("b eager", "b compiled", key=times.get), "c"]
    ours = times["ours"]

    def mark(name):
        return "~" * (name in scaled)

    cells = [f"{mark(name)}{ratio(times[name], ours)}" for name in peers]
    int8 = mark("int8") + ratio(ours, times["int8"]) if "int8" in times else ""
    report.row(family.name, case, mark("ours") + duration(ours), *cells, int8)
    report.ratios.append((f"{family.name}, {case}", [times[name] / ours for name in peers]))


def run_table(report, options):
    model = conditioning.load(options.data / "pocket", device="cpu")
    texts = Texts(options.data, "en")
    contenders = {
        "ours": lambda batch: model.condition(batch, 64, truncate=True),
        "write": lambda batch: np.full((len(batch), 64, model.dim), 1, dtype=np.float32),
    }
    report.table(
        "Pocket's table", "Texts, padded to 64", "Ours", "Writing the result", "Ours over that"
    )
    for count in (512, 1024, 4096):
        times = race(contenders, [texts.take(count) for _ in range(9)])
        report.row(
            f"{count:,}", *map(duration, times.values()), ratio(times["ours"], times["write"])
        )
