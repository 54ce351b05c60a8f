"""From text to states, through Python."""

from functools import partial

import numpy as np

import conditioning
from benchmarks.texts import Texts
from benchmarks.timing import duration, race, ratio, seconds

PEERS = ("Upstream", "PyTorch, trimmed", "Plain export")
_MOST_ROUNDS = 45
# Where upstream would take longer on a batch, it is timed on a part of it and scaled up.
_PATIENCE = 3.0
_REST = 0.1


def title(options):
    return f"Text to states on {options.device}, {options.precision}"


def run(report, options):
    int8 = ["Our int8", "Plain export over int8"]
    report.table(title(options), "Model", "Texts", "Ours", *PEERS, *int8)
    for family in options.families:
        texts = Texts(options.reference, family.language)
        contenders = _contenders(options, family, texts)
        for count, length in family.cases:
            times, is_scaled = _time(contenders, texts, count, length, family.max_len, options)
            report.row(family.name, f"{count:,} {length}", *_cells(family, times, is_scaled))


def _contenders(options, family, texts):
    from benchmarks.peers import make_peers

    source = family.source(options.reference)
    load = partial(conditioning.load, source, device=options.device, rules=family.rules)
    model = load(precision=options.precision)
    contenders = {"ours": lambda batch: model.condition(batch, family.max_len).states}
    contenders |= make_peers(family, model.dim, options)
    tolerance = 1e-4 if options.precision == "float32" else 2e-2
    for count, length in ((1, "short"), (1, "long"), (2, "short")):  # Also compiles and warms up.
        _check_agreement(contenders, texts.take(count, length), model, family.max_len, tolerance)
    if options.device == "cpu" and family.has_int8:
        rough = load(precision="int8")
        contenders["int8"] = lambda batch: rough.condition(batch, family.max_len)
        contenders["int8"](texts.take(2, "long"))
    return contenders


def _check_agreement(contenders, batch, model, max_len, tolerance):
    expected, mask = model.condition(batch, max_len)
    for name, function in contenders.items():
        difference = np.asarray(function(batch))[mask] - expected[mask]
        if not np.linalg.norm(difference) < tolerance * np.linalg.norm(expected[mask]):
            raise RuntimeError(f"the peer {name} computes something else")


def _time(contenders, texts, count, length, max_len, options):
    """Each contender's time, and whether upstream's is scaled up from a part of the batch."""
    upstream, part = contenders["upstream"], count
    if max_len and count > 1:  # Every text is padded alike, so each takes as long.
        part = min(count, max(int(_PATIENCE / seconds(upstream, texts.take(1))), 2))
    contenders = contenders | {"upstream": lambda batch: upstream(batch[:part])}
    times = race(contenders, [texts.take(count, length)], _REST)
    rounds = min(int(options.row_seconds / sum(times.values())), _MOST_ROUNDS)
    if rounds > 1:
        times = race(contenders, [texts.take(count, length) for _ in range(rounds)], _REST)
    return times | {"upstream": times["upstream"] * count / part}, part < count


def _cells(family, times, is_scaled):
    ours, export = times["ours"], times["export"]
    upstream = "~" * is_scaled + ratio(times["upstream"], ours)
    trimmed = min(times[name] for name in ("eager", "compiled") if name in times)
    int8 = [duration(times["int8"]), ratio(export, times["int8"])] if "int8" in times else ["", ""]
    return [
        duration(ours),
        upstream + " (a rewrite)" * family.is_rewritten,
        ratio(trimmed, ours),
        ratio(export, ours),
        *int8,
    ]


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
