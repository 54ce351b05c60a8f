"""What a suite is told: the command's arguments, and what follows from them."""

import argparse
import os
from importlib.metadata import version
from pathlib import Path

from benchmarks.families import FAMILIES

# For results, and for set-up that is slow.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "conditioning-benchmarks")


class NoReferenceFolder(Exception):
    """Ends a suite, and lets the others run."""


class Options(argparse.Namespace):
    reference: Path | None

    @property
    def data(self):
        """The reference folder, for a suite that cannot do without it."""
        if self.reference is None:
            raise NoReferenceFolder
        return self.reference

    @property
    def families(self):
        """Those of the chosen models that can be had."""
        return [FAMILIES[name] for name in self.models if self.reference or FAMILIES[name].repo]

    @property
    def machine(self):
        hardware = f"{os.cpu_count()} CPU cores"
        if self.device == "cuda":
            import torch

            hardware = torch.cuda.get_device_name()
        return f"{hardware}; tokenizers {version('tokenizers')}"
