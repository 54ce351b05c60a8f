"""Choosing where one chunk ends."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from conditioning.errors import option
from conditioning.results import Chunk
from conditioning.text.splitting import clauses, phrases, quotations, sentences, spans
from conditioning.text.splitting.costs import Cost, cost_function
from conditioning.text.splitting.draft import Draft
from conditioning.text.splitting.language import Language
from conditioning.text.splitting.marks import Gap

# The first end of such a unit ends a chunk, though more would fit.
Unit = Literal["clause", "sentence", "paragraph"]
Counts = dict[tuple[int, int], int]

# A text's count can fall by about this much as it grows: rules add a stop, or remove brackets.
_COUNT_SLACK = 2
# Rules delete some characters, so a stretch of any length can be within the budget.
_MAX_CHARACTERS_PER_TOKEN = 24
# How far a budget goes is learnt from the chunk before, or else from this many characters.
_SAMPLE = 64
_TELLING_TOKENS, _USUAL_CHARACTERS_PER_TOKEN = 10, 6
# How many budgets ahead balancing looks. A listener is waiting for live text.
_LOOKAHEAD_WHOLE, _LOOKAHEAD_FULL, _LOOKAHEAD_EAGER = 4.0, 2.0, 1.5
# A listener waits no longer than this for a quotation to close, which it may never do.
_LONGEST_LIVE_QUOTATION = 100
# How many of the likeliest cuts are counted exactly and compared.
_FINALISTS = 3


@dataclass(frozen=True)
class Policy:
    count_tokens: Callable[[str], int]
    budget: int
    language: Language
    is_live: bool


@dataclass
class Cutter:
    """Offsets count from the chunk's start. Any method may raise `NeedMore`."""

    policy: Policy
    draft: Draft
    unit: Unit
    previous: Chunk | None  # in this utterance; it tells how far a budget is likely to go
    counts: Counts

    def count(self, end: int, start: int = 0) -> int:
        if (start, end) not in self.counts:
            self.counts[start, end] = self.policy.count_tokens(self.draft.text[start:end].strip())
        return self.counts[start, end]

    def _fits(self, end: int, start: int = 0) -> bool:
        return self.count(end, start) <= self.policy.budget

    def choose(self) -> Gap:
        reach, stop = self._reach()
        if stop and self._fits(stop.end):
            return stop
        if self.count(reach) == 0:  # The rules delete it all, so there is nothing to weigh.
            return Gap(reach, "word")
        return self._between_sentences(reach) or self._inside_sentence(reach)

    def _reach(self) -> tuple[int, Gap | None]:
        """Read on until the text is over the budget, or comes to a place that has to be a cut."""
        budget = self.policy.budget
        farthest = budget * _MAX_CHARACTERS_PER_TOKEN
        target = min(budget, _SAMPLE)
        if self.previous and self.previous.n_tokens >= _TELLING_TOKENS:
            rate = min(
                len(self.previous.text) / self.previous.n_tokens, _USUAL_CHARACTERS_PER_TOKEN
            )
            target = math.ceil(1.1 * (budget + _COUNT_SLACK) * rate)
        while True:
            if stop := next(self._stops(target), None):
                return stop.end, stop
            end = self.draft.word_end(target)
            missing = budget + _COUNT_SLACK + 1 - (size := self.count(end))
            if missing <= 0 or end >= farthest:
                return end, None
            target = min(end + math.ceil(1.1 * missing * end / max(size, 1)), 4 * end, farthest)

    def _stops(self, limit: int) -> Iterator[Gap]:
        if self.unit == "paragraph":
            gaps = sentences.paragraphs(self.draft, limit)
        else:
            find = clauses.gaps if self.unit == "clause" else sentences.gaps
            gaps = find(self.draft, limit, self.policy.language)
        for gap in gaps:
            if self._has_words_around(gap) and not self._waits_for_closer(gap):
                yield gap

    def _waits_for_closer(self, gap: Gap) -> bool:
        if gap.kind not in ("sentence", "clause"):
            return False
        starts = quotations.open_at(self.draft, gap.end)
        return any(gap.end - start <= _LONGEST_LIVE_QUOTATION for start in starts)

    def _has_words_around(self, gap: Gap) -> bool:
        draft = self.draft
        return gap.kind == "end" or (draft.has_words(0, gap.end) and not draft.ends_soon(gap.end))

    def _between_sentences(self, reach: int) -> Gap | None:
        """The last sentence end that fits."""
        usable = (
            gap
            for gap in sentences.gaps_backwards(self.draft, reach, self.policy.language)
            if self._has_words_around(gap)
            and self._fits(gap.end)
            and not self._is_quoted(gap, reach)
        )
        best = next(usable, None)
        if best and best.kind == "sentence" and (end := self.draft.lone_word_end(best.end)):
            # A last sentence of one word gets the one before it for company.
            earlier = next((gap for gap in usable if gap.end < best.end), None)
            if earlier and self._fits(end, earlier.end):
                return earlier
        return best

    def _characters_per_budget(self, reach: int) -> float:
        return reach * self.policy.budget / max(self.count(reach), self.policy.budget)

    def _whole_quotations(self, starts: Iterable[int], reach: int) -> list[range]:
        """The offsets inside each of these quotations that fits a chunk."""
        longest = math.ceil(1.3 * self._characters_per_budget(reach)) + 8
        spans = ((start, quotations.closed_at(self.draft, start, longest)) for start in starts)
        return [range(start + 1, end) for start, end in spans if end and self._fits(end, start)]

    def _is_quoted(self, gap: Gap, reach: int) -> bool:
        return bool(self._whole_quotations(quotations.open_at(self.draft, gap.end), reach))

    def _inside_sentence(self, reach: int) -> Gap:
        """The cut that best combines a natural pause with parts of similar size."""
        draft, language = self.draft, self.policy.language
        live = _LOOKAHEAD_FULL if self.unit == "paragraph" else _LOOKAHEAD_EAGER
        lookahead = live if self.policy.is_live else _LOOKAHEAD_WHOLE
        horizon = max(reach, int(lookahead * self._characters_per_budget(reach)))
        inner: list[Gap] = []
        stop = None
        for gap in sentences.gaps(draft, horizon, language):
            if gap.end <= reach and self._fits(gap.end):
                inner.append(gap)
            elif gap.kind != "sentence" or not self._is_quoted(gap, reach):
                stop = gap.end
                break
        quoted = set(chain(*self._whole_quotations(quotations.starts(draft, reach), reach)))
        total = self.count(stop) if stop else 0
        cost = cost_function(draft.text, reach, stop, total, self.policy.budget, quoted)
        density = self.count(reach) / reach
        for gaps in self._tiers(reach, stop, inner):
            if best := self._cheapest(gaps, cost, density):
                return best
        grapheme = phrases.first_grapheme(draft.text[:reach])
        raise ValueError(
            f"{option('max_tokens', self.policy.budget)} is too small: the one grapheme "
            f"{grapheme[:20]!r} takes {self.count(len(grapheme))} tokens"
        )

    def _tiers(self, reach: int, stop: int | None, inner: list[Gap]) -> Iterator[list[Gap]]:
        """The gaps between words, then those inside one, and last those inside any span."""
        language = self.policy.language.code
        unbroken = spans.unbroken(self.draft, reach, stop, language)
        for tier in phrases.tiers(self.draft.text[:reach], language):
            gaps = {gap.end: gap for gap in (*tier, *inner) if 0 < gap.end < reach}
            barred: set[int] = set()
            for start, end in unbroken:
                inside = [at for at in range(start + 1, end) if at in gaps]
                if inside and self._fits(end, start):
                    barred.update(inside)
            yield [gap for at, gap in gaps.items() if at not in barred]
        yield list(gaps.values())

    def _cheapest(self, gaps: list[Gap], cost: Cost, tokens_per_character: float) -> Gap | None:
        """Rank by estimated sizes, since counting is the slow part, and count only the best."""
        finalists: list[Gap] = []
        too_far = math.inf
        for gap in sorted(gaps, key=lambda gap: cost(gap, gap.end * tokens_per_character)):
            if gap.end >= too_far:
                continue
            if not self._fits(gap.end):
                too_far = gap.end
                continue
            finalists.append(gap)
            if len(finalists) == _FINALISTS:
                break
        return min(finalists, key=lambda gap: cost(gap, self.count(gap.end)), default=None)
