"""Finding text rules: those of `tokenizers/` by name, or a user's own TOML file."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from conditioning.common.records import read_records
from conditioning.errors import FormatError, NotFoundError, near_matches
from conditioning.text.rules import Rules

RulesSource = str | os.PathLike[str]
NO_RULES = "none"
_PHONEME_STYLES = ("", "clause_ends", "all_marks")


def find_rules(source: RulesSource | Rules | None) -> Rules:
    """`source` is a name, a file, or `file.toml#name` where the file holds several."""
    if source is None or source == NO_RULES:
        return Rules()
    if isinstance(source, Rules):
        return source
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"rules must be a name or a path, not {type(source).__name__}")
    text = os.fspath(source)
    if in_file := re.fullmatch(r"(.*\.toml)(?:#(.+))?", text, re.IGNORECASE):
        return _from_file(Path(in_file[1]).expanduser(), in_file[2])
    if text not in named_rules():
        raise ValueError(
            f"there are no rules named {text!r}{near_matches(text, named_rules())} "
            "A file of your own ends in .toml"
        )
    return named_rules()[text]


@cache
def named_rules() -> dict[str, Rules]:
    return {str(each.name): each for file in read_records("tokenizers") for each in _records(file)}


def _records(file: Mapping[str, Any]) -> Iterator[Rules]:
    for record in file["rules"]:
        fields = file.get("defaults", {}) | record
        names = fields.pop("names", ["own"])
        fields["steps"] = [file["steps"][step] for step in fields.get("steps", ())]
        yield from (Rules(name, **fields) for name in names)


def _from_file(path: Path, name: str | None) -> Rules:
    if not path.is_file():
        raise NotFoundError(f"the rules file {path} does not exist")
    try:
        file = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _check_layout(file)
        found = {rules.name: rules for rules in _records(file)}
        for rules in found.values():
            _check(rules)
    except (TypeError, ValueError, LookupError, re.error) as error:
        raise FormatError(f"{path} does not hold valid rules: {error}") from None
    if name is None and len(file["rules"]) == 1:
        return next(iter(found.values()))
    if name not in found:
        raise ValueError(
            f"{path} holds the rules {', '.join(map(str, found))}; name one as {path.name}#NAME"
        )
    return found[name]


def _check_layout(file: Mapping[str, Any]) -> None:
    if unknown := file.keys() - {"defaults", "steps", "rules"}:
        raise ValueError(f"{min(unknown)} belongs under [defaults] or [[rules]]")
    if not file.get("rules") or not isinstance(file["rules"], list):
        raise ValueError("it has no [[rules]] record")
    defaults = vars(Rules()) | {"names": ()}
    del defaults["name"]
    for record in (file.get("defaults", {}), *file["rules"]):
        for key, value in dict(record).items():
            if key not in defaults:
                raise ValueError(f"there is no key {key!r}{near_matches(key, defaults)}")
            kind = list if isinstance(defaults[key], tuple) else type(defaults[key])
            if type(value) is not kind or (kind is list and {*map(type, value)} - {str}):
                wanted = "list of strings" if kind is list else kind.__name__
                raise TypeError(f"{key} must be of the type {wanted}, not {value!r}")
        if missing := set(record.get("steps", ())) - set(file.get("steps", ())):
            raise ValueError(f"the step {min(missing)!r} is not under [steps]")


def _check(rules: Rules) -> None:
    rules.normalize("A text.")  # This builds each step.
    rules.choose_language(rules.language)
    if rules.template.count("{text}") != 1:
        raise ValueError("template must have {text} once")
    if rules.phonemes not in _PHONEME_STYLES:
        raise ValueError(f"phonemes must be {' or '.join(_PHONEME_STYLES[1:])}")
    if rules.max_tokens < 1 or rules.limit < 0:
        raise ValueError("max_tokens and limit must be positive")
