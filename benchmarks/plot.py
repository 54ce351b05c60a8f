"""The encoders' saved ratios as a picture."""

import re

import matplotlib.pyplot as plt

from benchmarks.encoders import PEERS, title

_STYLES = (("#4477aa", "o"), ("#ee7733", "s"), ("#228833", "^"))


def draw(report, options):
    rows = report.rows(title(options))
    if not rows:
        raise SystemExit("there is nothing to plot: run the suite `encoders` first")
    figure, axes = plt.subplots(figsize=(8, 1.8 + 0.22 * len(rows)), layout="constrained")
    header = report.tables[title(options)]["header"]
    places = range(len(rows))
    for peer, (colour, marker) in zip(PEERS, _STYLES, strict=True):
        ratios = [float(re.search(r"([\d.]+)×", row[header.index(peer)])[1]) for row in rows]
        label = "Upstream (a rewrite for Irodori and Pocket)" if peer == "Upstream" else peer
        axes.scatter(ratios, places, color=colour, marker=marker, label=label, zorder=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlabel="The peer's time over ours", ylim=(len(rows), -1))
    axes.set_title(title(options))
    ticks = [0.5, 1, 2, 4, 8, 16, 32]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.minorticks_off()
    axes.set_yticks(places, [f"{model}, {texts}" for model, texts, *_ in rows], fontsize=8)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(options.plot, dpi=110)
