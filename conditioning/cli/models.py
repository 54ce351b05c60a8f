"""List the models that load by name."""

from argparse import Namespace

from conditioning.checkpoint.catalog import catalog
from conditioning.cli.output import print_table


def run(args: Namespace) -> None:
    rows = [("name", "repository", "revision", "licence")]
    for name, model in catalog().items():
        if name == model.name:
            names = name + "".join(f" ({alias})" for alias in model.aliases)
            rows.append(
                (names, model.weights.repo, (model.weights.revision or "main")[:7], model.licence)
            )
    print_table(rows)
