"""A number as it is written: whole, decimal, a fraction or a power."""

import re

from conditioning.text.spoken.lexicon import Lexicon, inflect
from conditioning.text.spoken.readers.rule import join
from conditioning.text.spoken.signs import FRACTIONS, SUPERSCRIPTS, plain

# Longer numbers are read digit by digit.
MAX_DIGITS = 15
POWER = rf"(?:[⁺⁻]?[{SUPERSCRIPTS}]{{1,9}}|\^[-−]?\d{{1,9}}|\^\([-−]?\d{{1,9}}\))"
VALUE = rf"""(?>
    (?:\d{{1,4}}{{s}}?)?[{FRACTIONS}]
    |(?:\d{{1,3}}(?:{{s}}|-)(?=\d\d?[/⁄]\d\d?(?!\d)))?\d{{1,6}}[/⁄∕](?:{{grouped}}|\d{{1,6}})
        (?![\d/]|[.,]\d)(?:{{part_suffix}}\b)?
    |(?:(?:{{grouped}})(?!\d)|\d++)(?:{{decimals}})?(?:{POWER}|[eE][-−+]\d{{1,3}}(?!\d))?
    |(?<![\w.])\.\d++
)"""


def split_number(written: str, lexicon: Lexicon) -> tuple[str, str, str]:
    """The whole digits, the decimal mark and the decimals: `1.200,50` gives `1200`, `,`, `50`."""
    if written.isdecimal():
        return written, "", ""
    grouped = re.match(rf"(?:{lexicon.patterns['grouped']})(?!\d)", written)
    start = grouped.end() if grouped else 0
    parts = re.fullmatch(r"(\d*)([.,]?)(\d*)", written[start:])
    if not parts:
        return "", "", ""
    return re.sub(r"\D", "", written[:start]) + parts[1], parts[2], parts[3]


def whole_value(written: str, lexicon: Lexicon) -> int | None:
    """The value of a whole number of a size that has words."""
    whole, mark, _ = split_number(written, lexicon)
    return int(whole) if 0 < len(whole) <= MAX_DIGITS and not mark else None


def is_plural(written: str, lexicon: Lexicon) -> bool:
    whole, mark, _ = split_number(written, lexicon)
    if not whole:
        return not re.fullmatch(rf"\d+[/⁄∕]\w+|[{FRACTIONS}]", written)
    if lexicon.style.get("singular_below_two"):
        return whole not in ("0", "1")
    return bool(mark) or whole != "1"


def say_whole(digits: str, lexicon: Lexicon, form: str = "cardinal") -> str:
    if len(digits) > MAX_DIGITS or (len(digits) > 1 and int(digits[0]) == 0):
        return lexicon.digits(digits)
    value = int(digits)
    agrees = value == 1 or not lexicon.style.get("only_one_agrees") or "cardinal" not in form
    return lexicon.number(value, form if agrees else "cardinal")


def say_value(written: str, lexicon: Lexicon, form: str = "cardinal") -> str:
    """`form` is that of a whole number before the noun."""
    whole, mark, decimals = split_number(written, lexicon)
    if mark:
        point = lexicon.words["point" if mark == "." else "comma"]
        return join(whole and say_whole(whole, lexicon), point, _decimals(decimals, lexicon))
    if whole:
        return say_whole(whole, lexicon, form)
    if power := re.search(f"{POWER}$", written):
        return join(say_value(written[: power.start()], lexicon), say_power(power[0], lexicon))
    if len(parts := re.split("[eE](?=[-−+])", written)) == 2:
        ten = join(lexicon.symbols["×"], lexicon.number(10), say_power(parts[1], lexicon))
        return join(say_value(parts[0], lexicon), ten)
    return _fraction(written, lexicon, form)


def say_power(written: str, lexicon: Lexicon) -> str:
    exponent = plain(written).strip("^()+")
    if f"power {exponent}" in lexicon.words:
        return lexicon.words[f"power {exponent}"]
    minus = lexicon.words["minus"] if exponent[0] == "-" else ""
    return lexicon.say("power", exponent=join(minus, lexicon.number(abs(int(exponent)))))


def _decimals(digits: str, lexicon: Lexicon) -> str:
    if len(digits) > lexicon.style["decimals_as_number"]:
        return lexicon.digits(digits)
    return say_whole(digits, lexicon)


def _fraction(written: str, lexicon: Lexicon, form: str) -> str:
    left, bottom = plain(re.sub(f"(?=[{FRACTIONS}])", " ", written)).replace("∕", "/").split("/")
    *wholes, top = re.findall(r"\d+", left)
    bottom = re.sub(r"\D", "", bottom)
    whole = say_whole(wholes[0], lexicon, form) if wholes else ""
    if (top, bottom) == ("1", "2"):
        phrase = "and a half" if whole else "half"
        return lexicon.say(form.replace("cardinal", phrase), phrase, whole=whole)
    if f"{top}/{bottom}" in lexicon.words:
        return join(whole, lexicon.words[f"{top}/{bottom}"])
    named = len(bottom) <= MAX_DIGITS and int(bottom[0]) and 0 < int(top) < int(bottom)
    if not named or (int(bottom) > lexicon.style["named_parts"] and bottom not in ("100", "1000")):
        if len(top) == 4 and len(bottom) in (2, 4):  # A season, as in 2019/20.
            return join(*(say_whole(each, lexicon, "year") for each in (top, bottom)))
        return join(
            whole, say_whole(top, lexicon), lexicon.words["over"], say_whole(bottom, lexicon)
        )
    plural = int(top) > 1
    name = lexicon.words.get(f"part {bottom}")
    part = inflect(name, plural) if name else lexicon.number(int(bottom), inflect("part+s", plural))
    fraction = join(say_whole(top, lexicon, lexicon.form("cardinal", "masculine")), part)
    return lexicon.say("mixed", whole=whole, fraction=fraction) if whole else fraction
