"""What stands in for the runner of a model that gives ids only."""

from typing import NoReturn

from conditioning.encoders.specs import IdsSpec
from conditioning.results import Ragged
from conditioning.runtime.devices import Device
from conditioning.runtime.runner import Runner


class IdsRunner(Runner):
    def __init__(self, spec: IdsSpec) -> None:
        self.device, self.dim = Device(), 0
        self._spec = spec

    def fit(self, vocab_size: int) -> None:
        self.rows = vocab_size

    def run(self, rows: Ragged, width: int) -> NoReturn:
        raise self._spec.refusal()

    def close(self) -> None:
        """It holds nothing."""
