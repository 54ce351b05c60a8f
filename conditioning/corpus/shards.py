"""Reading a folder of shards: any row, or all of them in batches."""

import operator
import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from io import FileIO
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, NamedTuple, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from conditioning.corpus.manifest import read_manifest, work_folder
from conditioning.corpus.shard_file import Example, ShardFile, stamp_of
from conditioning.errors import NotFoundError
from conditioning.results import Condition, Ints, Tokens, mask_of

Batch = Condition | Tokens


class _Padding(NamedTuple):
    value: NDArray[Any]  # of a padded position: a state, or an id
    width: int | None  # None is the longest row's

    def pad(self, rows: Sequence[NDArray[Any]]) -> Batch:
        lengths = np.array([len(row) for row in rows], dtype=np.int64)
        mask = mask_of(lengths, max(self.width or 0, int(lengths.max(initial=0))))
        padded = np.empty((*mask.shape, *self.value.shape), self.value.dtype)
        for target, row in zip(padded, rows, strict=True):
            target[: len(row)] = row
            target[len(row) :] = self.value
        return Condition(padded, mask) if self.value.ndim else Tokens(padded, mask)


class Shards(Sequence[Example]):
    """The rows that `conditioning encode --input` wrote to a folder, in the input's order.

    `shards[i]` is an `Example`, and reads only that row from the disk. It pickles, and is safe
    in threads and forked processes, so it is a PyTorch dataset as it stands:

        DataLoader(shards, batch_size=32, shuffle=True, collate_fn=shards.collate)
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Path(folder).absolute()
        manifest = read_manifest(self._folder)
        self._run, self._entries = manifest.run, manifest.shards
        self._options = manifest.content["options"]
        self._starts = [0, *accumulate(entry.rows for entry in self._entries)]
        self._files: dict[int, ShardFile] = {}
        # A header is read at its shard's first use, unless the size gives cause to look now.
        with os.scandir(self._folder) as listing:
            sizes = {each.name: each.stat().st_size for each in listing if each.is_file()}
        for number, entry in enumerate(self._entries):
            if entry.file not in sizes or entry.bytes not in (None, sizes[entry.file]):
                self._open(number)[0].close()

    def __repr__(self) -> str:
        return f"Shards({str(self._folder)!r}, rows={len(self)})"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_files": {}}

    def __len__(self) -> int:
        return self._starts[-1]

    @overload
    def __getitem__(self, index: SupportsIndex) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> list[Example]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Example | list[Example]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        row, rows = operator.index(index), self._starts[-1]
        if not -rows <= row < rows:
            raise IndexError(f"there is no row {row}: {self._folder} has {rows}")
        row %= rows
        number = bisect_right(self._starts, row) - 1
        stream, file = self._open(number)
        with stream:
            return file.example(stream, row - self._starts[number])

    def collate(self, examples: Iterable[Example]) -> Batch:
        """Pad examples into the `Condition` that the model gives, or `Tokens` without states.

        The width is the run's `--max-len` if it had one, else that of the longest example.
        """
        rows = [each.ids if each.states is None else each.states for each in examples]
        return self._padding.pad(rows)

    @cached_property
    def _padding(self) -> _Padding:
        padding = _Padding(np.array(0, np.int64), None)
        for number in range(len(self._entries)):
            stream, file = self._open(number)
            with stream:
                lengths, value = file.read(stream, "lengths"), file.pad_value(stream)
            if self._options:
                return _Padding(value, self._options.get("max_len"))
            # The first release's runs tell their padding only in the shards that have some.
            padding = _Padding(value, file.width if lengths.max() < file.width else None)
            if lengths.min() < file.width:
                break
        return padding

    def _open(self, number: int) -> tuple[FileIO, ShardFile]:
        """A shard's file, which is checked again whenever it has changed."""
        if file := self._files.get(number):
            try:
                stream = FileIO(file.path)
            except FileNotFoundError:
                pass
            else:
                if stamp_of(stream) == file.stamp:
                    return stream, file
                stream.close()
        name, rows, _ = self._entries[number]
        # A run that was stopped while it moved in has shards in both places.
        for path in (work_folder(self._folder, self._run) / name, self._folder / name):
            try:
                stream = FileIO(path)
            except FileNotFoundError:
                continue
            try:
                file = self._files[number] = ShardFile(stream).of_run(self._run, rows)
            except BaseException:
                stream.close()
                raise
            return stream, file
        raise NotFoundError(f"{path} is missing, though the manifest lists it")

    def _batches(self) -> Iterator[tuple[Ints, Batch]]:
        numbers = range(len(self._entries))
        for number in numbers:
            self._open(number)[0].close()
            del self._files[number]
        return map(self._batch, numbers)

    def _batch(self, number: int) -> tuple[Ints, Batch]:
        stream, file = self._open(number)
        del self._files[number]
        with stream:
            return file.read(stream, "lines"), file.batch(stream)


@overload
def read_shards(
    folder: str | os.PathLike[str], *, with_lines: Literal[False] = False
) -> Iterator[Batch]: ...
@overload
def read_shards(
    folder: str | os.PathLike[str], *, with_lines: Literal[True]
) -> Iterator[tuple[Ints, Batch]]: ...
def read_shards(
    folder: str | os.PathLike[str], *, with_lines: bool = False
) -> Iterator[Batch | tuple[Ints, Batch]]:
    """The batches that `conditioning encode --input` wrote, in the input's order.

    Each is a `Condition`, or `Tokens` after `--ids-only`. `with_lines` yields pairs of each
    row's source line and the batch. The whole folder is checked before the first is read.
    """
    batches = Shards(folder)._batches()
    return batches if with_lines else (batch for _, batch in batches)
