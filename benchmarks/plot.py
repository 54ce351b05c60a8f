"""The encoders' ratios as a picture."""

import matplotlib.pyplot as plt
import numpy as np

_PEERS = {
    "(a) upstream": "#4477aa",
    "(b) best PyTorch": "#ee7733",
    "(c) plain ONNX export": "#228833",
}


def draw(ratios, title, path):
    labels, values = zip(*ratios, strict=True)
    figure, axes = plt.subplots(figsize=(8, 1.6 + 0.22 * len(labels)), layout="constrained")
    rows = np.arange(len(labels))
    for (peer, colour), column, marker in zip(
        _PEERS.items(), np.transpose(values), "os^", strict=True
    ):
        axes.scatter(column, rows, color=colour, marker=marker, label=peer, zorder=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.axvline(2, color="grey", linestyle="--", linewidth=1)
    axes.set(xscale="log", xlabel="The peer's time over ours", title=title, ylim=(len(labels), -1))
    ticks = [0.5, 1, 2, 4, 8, 16, 32]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.minorticks_off()
    axes.set_yticks(rows, labels, fontsize=8)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)
