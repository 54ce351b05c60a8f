"""List the models that load by name."""

from argparse import Namespace

from conditioning.checkpoint.catalog import catalog
from conditioning.cli.output import print_table


def run(args: Namespace) -> None:
    rows = [("name", "repository", "revision", "size", "licence")]
    for name, model in catalog().items():
        if name == model.name:
            names = name + "".join(f" ({alias})" for alias in model.aliases)
            rows.append(
                (
                    names,
                    model.weights.repo,
                    (model.weights.revision or "main")[:7],
                    model.size or "-",
                    model.licence,
                )
            )
    print_table(rows)
