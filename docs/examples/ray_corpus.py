"""Encode a Parquet corpus on a Ray cluster: python ray_corpus.py MODEL INPUT OUTPUT [GPUS]"""

import os
import sys

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

import numpy as np
import ray

import conditioning


class Encode:
    """Ray makes one of these in each worker, and so each loads the model once."""

    def __init__(self, source, device):
        self.model = conditioning.load(source, device=device)

    def __call__(self, batch):
        states, mask = self.model.condition(batch["text"])
        # As bytes, rows of different lengths fit one Parquet column, and padding is not stored.
        rows = [row[real].tobytes() for row, real in zip(states, mask, strict=True)]
        return batch | {"tokens": mask.sum(axis=1), "states": np.array(rows, dtype=object)}


def main(source, corpus, output, gpus="0"):
    ray.init(include_dashboard=False)
    workers = int(gpus) or max(int(ray.cluster_resources()["CPU"]) - 1, 1)
    ray.data.read_parquet(corpus).map_batches(
        Encode,
        fn_constructor_args=(source, "cuda" if int(gpus) else "cpu"),
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_gpus=min(int(gpus), 1),
        batch_size=256,
    ).write_parquet(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
