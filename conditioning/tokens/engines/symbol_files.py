"""The files that hold a table of symbols: Piper's config, Kokoro's and Supertonic's."""

import json
from collections.abc import Mapping
from typing import Any

from conditioning.errors import FormatError
from conditioning.tokens.engines.symbols import SymbolEngine, Voice

_PIPER_RULES = {"espeak": "piper", "text": "piper-text"}
# Larger files are vocabularies, which are not worth parsing twice.
_MAX_CHARACTERS = 1 << 20


def symbol_engine(text: str, label: str) -> SymbolEngine | None:
    """The engine for a JSON file, or None if it holds no table of symbols."""
    if len(text) > _MAX_CHARACTERS:
        return None
    try:
        content = json.loads(text)
    except ValueError as error:
        raise FormatError(f"{label} is truncated or is not valid JSON: {error}") from None
    try:
        match content:
            case {"phoneme_id_map": _}:
                return _piper(content, label)
            case {"model": {"vocab": {"$": 0, "ˈ": _} as vocab, **rest}} if not rest:
                symbols = {symbol: [index] for symbol, index in vocab.items()}
                return SymbolEngine(symbols, label, Voice("kokoro"), controls="$", pad="$")
            case [int(), *_]:  # The id of each code point, or -1.
                symbols = {chr(code): [index] for code, index in enumerate(content) if index >= 0}
                pad = chr(content.index(0))
                return SymbolEngine(symbols, label, Voice(_supertonic_rules(symbols)), pad=pad)
    except FormatError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise FormatError(f"{label} is not a whole table of symbols: {error!r}") from None
    return None


def _supertonic_rules(symbols: Mapping[str, Any]) -> str:
    """Each release added scripts: the second Korean, and the third Cyrillic among others."""
    return f"supertonic-{3 if 'я' in symbols else 2 if 'ᄀ' in symbols else 1}"


def _piper(config: Mapping[str, Any], label: str) -> SymbolEngine:
    kind = config.get("phoneme_type", "espeak")
    if kind not in _PIPER_RULES:
        raise FormatError(
            f"{label} has the phoneme_type {kind!r}, whose phonemizer is not supported; "
            "only espeak and text voices are"
        )
    espeak = config["espeak"]["voice"].strip() if kind == "espeak" else None
    locale = config.get("language", {}).get("code") or espeak or "en"
    voice = Voice(_PIPER_RULES[kind], locale.lower().replace("_", "-"), espeak)
    clusters = {"".join(cluster) for cluster in config.get("vowel_clusters") or ()}
    symbols = {
        symbol: ids
        for symbol, ids in config["phoneme_id_map"].items()
        if len(symbol) == 1 or symbol in clusters
    }
    return SymbolEngine(symbols, label, voice, controls="^_$", pad="_", blank=symbols["_"])
