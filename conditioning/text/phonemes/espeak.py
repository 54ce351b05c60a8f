"""espeak-ng through ctypes. Its state is the process's, so one thread uses it at a time."""

import ctypes
import os
import re
import threading
from functools import cache, lru_cache
from typing import NamedTuple

_UTF8, _NO_AUDIO, _RETURN_ERRORS = 1, 2, 0x8000
_NAMES, _IPA = 0, 2
_SEPARATOR = "\x1f"
_MARK_BITS = 0xFFF << 52
_GLIDE = ";"
_MAYBE_GLIDE = re.compile(f"{_SEPARATOR}[{_SEPARATOR} ]")
_LANGUAGE_FLAG = re.compile(r"\([^)]+\)")
# U+0001 starts a command, U+0002 typed phonemes, and NUL would end the text.
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f]")
# espeak-ng silently drops the end of a word of over 200 phonemes, and of a clause of over 1,000
# phonemes or 300 words. These lengths, in characters, stay below that.
_LONG_WORD = re.compile(
    r"(?P<number>[0-9](?:\.?[0-9]){19,})"
    r"|(?i:[b-df-hj-np-tv-xz]){15}(?=[A-Za-z])"  # Such a word is spelt, letter by letter.
    r"|[A-ZА-Я]{20}(?=[A-ZА-Я]{4})|[A-ԯ]{60}(?=[A-ԯ])"
)
_SAFE_WORD, _LONG_CLAUSE = 15, 550

_lock = threading.Lock()
_current: list[str] = []  # the voice that is set


class Clause(NamedTuple):
    text: str  # what espeak-ng read, with the marks and spaces that end it
    phonemes: str


class _VoiceQuery(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("languages", ctypes.c_char_p),
        ("unused", ctypes.c_void_p * 4),
    )


@cache
def _library() -> ctypes.CDLL:
    try:
        import espeakng_loader  # type: ignore[import-untyped]
    except ImportError:
        raise ModuleNotFoundError(
            "this model reads phonemes, which need espeak-ng: install the extra `phonemes` "
            "(espeak-ng is under the GPL)",
            name="espeakng_loader",
        ) from None
    library, data = ctypes.CDLL(espeakng_loader.get_library_path()), espeakng_loader.get_data_path()
    if library.espeak_Initialize(_NO_AUDIO, 0, os.fsencode(data), _RETURN_ERRORS) <= 0:
        raise RuntimeError(f"espeak-ng does not start with its data in {data}")
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    library.ucd_properties.restype = ctypes.c_uint64
    return library


def _select(voice: str) -> None:
    if _current == [voice]:
        return
    _current.clear()
    library, name = _library(), voice.encode()
    # A name is a path among espeak-ng's files. `en-gb` is no name, but a language of `en`.
    if not re.fullmatch(r"[\w+-]{1,20}(/[\w+-]{1,20})?", voice, re.ASCII) or (
        library.espeak_SetVoiceByName(name)
        and library.espeak_SetVoiceByProperties(ctypes.byref(_VoiceQuery(languages=name)))
    ):
        raise ValueError(f"espeak-ng has no voice for the language {voice!r}")
    _current.append(voice)


def check_voice(voice: str) -> None:
    with _lock:
        _select(voice)


@lru_cache(maxsize=4096)
def mark_kind(character: str) -> int:
    """Equal for marks that end a clause in the same way, and 0 for all other characters."""
    library, code = _library(), ord(character)
    return int(library.ucd_properties(code, library.ucd_lookup_category(code))) & _MARK_BITS


def read(voice: str, text: str, *, glides: bool = False) -> list[Clause]:
    """The text's clauses, in IPA with stress. `glides` writes the ʲ that links two vowels."""
    if not text.isprintable():
        text = _CONTROLS.sub(" ", text)
    if max(map(len, text.split()), default=0) > _SAFE_WORD:
        text = _LONG_WORD.sub(_spaced, text)
    with _lock:
        _select(voice)
        return _read_whole(text, glides)


def _spaced(word: re.Match[str]) -> str:
    if not word["number"]:
        return f"{word[0]} "
    # An integer part of a usual size keeps its reading. The digits after it are said one by one.
    return " ".join(re.findall(r"^[0-9]{1,12}\.[0-9]|\.?[0-9]", word[0]))


def _read_whole(text: str, glides: bool) -> list[Clause]:
    clauses = []
    for source, phonemes in _with_glides(text) if glides else _clauses(text, _IPA):
        is_long = len(source) > _LONG_CLAUSE or len(phonemes) > _LONG_CLAUSE
        if is_long and len(words := source.strip()) > 1:
            middle = words.rfind(" ", len(words) // 4, len(words) // 2) + 1 or len(words) // 2
            cut = source.index(words) + middle
            clauses += _read_whole(source[:cut], glides) + _read_whole(source[cut:], glides)
        else:
            plain = _LANGUAGE_FLAG.sub("", phonemes) if "(" in phonemes else phonemes
            clauses.append(Clause(source, plain))
    return clauses


def _clauses(text: str, mode: int) -> list[tuple[str, str]]:
    # espeak-ng keeps the character after a clause for its next call, even one for another text.
    # The spaces see to it that what is left over is never a part of this one.
    data = text.encode() + b"  "
    pointer = ctypes.c_char_p(data)
    address = ctypes.c_void_p.from_buffer(pointer)
    first = at = address.value or 0
    clauses, start, translate = [], 0, _library().espeak_TextToPhonemes
    while at:
        phonemes = translate(ctypes.byref(pointer), _UTF8, mode) or b""
        at = address.value or 0
        end = at - first - 1 if at else len(data)
        while at and data[end] & 0xC0 == 0x80:  # Back to that character's first byte.
            end -= 1
        clauses.append((data[start:end].decode(), phonemes.decode(errors="ignore")))
        start = end
    return clauses


def _with_glides(text: str) -> list[tuple[str, str]]:
    """In IPA this version writes a glide as nothing, as it does a pause. Their names differ."""
    separated = ord(_SEPARATOR) << 8
    clauses = _clauses(text, _IPA | separated)
    if any(map(_MAYBE_GLIDE.search, (phonemes for _, phonemes in clauses))):
        names = (each for _, each in _clauses(text, _NAMES | separated))
        clauses = [(s, _mend(ipa, name)) for (s, ipa), name in zip(clauses, names, strict=True)]
    return [(source, phonemes.replace(_SEPARATOR, "")) for source, phonemes in clauses]


def _mend(ipa: str, names: str) -> str:
    words = ipa.split(" ")
    for index, named in enumerate(names.split(" ")[: len(words)]):
        if _GLIDE in named:
            pairs = zip(words[index].split(_SEPARATOR), named.split(_SEPARATOR), strict=False)
            if words[index].count(_SEPARATOR) == named.count(_SEPARATOR):
                words[index] = "".join(sound or "ʲ" * (name == _GLIDE) for sound, name in pairs)
    return " ".join(words)


if hasattr(os, "register_at_fork"):  # A child must not inherit a call that is half done.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
