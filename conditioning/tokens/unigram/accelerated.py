"""An engine's batches, which the kernel takes over once that pays."""

import os
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from conditioning.results import Ragged
from conditioning.tokens.engine import Engine
from conditioning.tokens.padding import with_rows
from conditioning.tokens.word_cache import WordCache

if TYPE_CHECKING:
    from conditioning.tokens.unigram.kernel import UnigramKernel

# What the set-up costs: starting Numba, reading each piece, and compiling once for an install.
_START_SECONDS = 0.4
_PIECE_SECONDS = 4e-6
_COMPILE_SECONDS = 5.0
# Smaller batches are requests that someone waits for, so none of them pays for the set-up.
_BULK = 256
# For fewer texts, the kernel's fixed cost is more than it saves.
_KERNEL_BATCH = 8
# An engine's own results are many times the size of the ids, so few are held at once.
_ENGINE_BATCH = 8192


class Accelerated:
    """The kernel starts when the engine has spent as long on large batches as the start takes.

    So no job takes over about twice the time of the better choice, whatever its size.
    """

    def __init__(self, engine: Engine, otherwise: Engine | WordCache) -> None:
        """`otherwise` encodes what the kernel does not."""
        self.engine = engine
        self.otherwise = otherwise
        self.kernel: UnigramKernel | None = None
        self.spent = 0.0
        self._start_once = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Accelerated, (self.engine, self.otherwise)

    def encode_batch(self, texts: list[str]) -> Ragged:
        parts: list[Ragged] = []
        for start in range(0, len(texts), _ENGINE_BATCH):
            if len(texts) >= _BULK and self._is_due():
                self.start()
            if self.kernel and len(texts) >= _KERNEL_BATCH:
                parts.append(self._on_kernel(self.kernel, texts[start:] if start else texts))
                break
            began = time.perf_counter()
            parts.append(self.otherwise.encode_batch(texts[start : start + _ENGINE_BATCH]))
            if len(texts) >= _BULK:
                self.spent += time.perf_counter() - began
        return Ragged.join(parts)

    def _on_kernel(self, kernel: "UnigramKernel", texts: list[str]) -> Ragged:
        rows, left = kernel.encode(texts)
        if not len(left):
            return rows
        parts = (left[at : at + _ENGINE_BATCH] for at in range(0, len(left), _ENGINE_BATCH))
        rest = [
            self.otherwise.encode_batch([texts[row] for row in part.tolist()]) for part in parts
        ]
        return with_rows(rows, left, Ragged.join(rest))

    def _is_due(self) -> bool:
        cost = _START_SECONDS + _PIECE_SECONDS * self.engine.vocab_size
        if self.spent < cost or self._start_once.locked():
            return False
        return self.spent >= cost + _COMPILE_SECONDS or _is_compiled()

    def start(self) -> None:
        """Set the kernel up, if it can stand in for this engine. Only the first call tries."""
        # It is never released: other threads, and a forked child, go on with the engine.
        if self._start_once.acquire(blocking=False) and find_spec("numba"):
            self.kernel = _kernel_for(self.engine)


def _is_compiled() -> bool:
    """Whether Numba's cache has the kernel. Asking Numba would take most of the start's time."""
    here = Path(__file__).parent
    user = Path(os.environ.get("XDG_CACHE_HOME") or f"{os.environ.get('HOME')}/.cache", "numba")
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    places = [(Path(chosen or user), f"{here.name}_*")]
    if not chosen:
        places.append((here, "__pycache__"))
    return any(any(root.glob(f"{name}/viterbi.encode_rows*.nbc")) for root, name in places)


def _kernel_for(engine: Engine) -> "UnigramKernel | None":
    from conditioning.tokens.unigram.vocabulary import vocabulary_of

    try:
        if (vocabulary := vocabulary_of(engine)) is None:
            return None
        from conditioning.tokens.unigram.kernel import UnigramKernel

        kernel = UnigramKernel(vocabulary)
        # This also compiles the search, so nothing later touches the cache.
        return kernel if kernel.agrees_with(engine.encode_batch) else None
    except Exception:  # A full disk, a damaged cache, a Numba that does not import: all vary.
        with suppress(Exception):
            from conditioning.tokens.unigram.compiled import clear_cache

            clear_cache()
        return None
