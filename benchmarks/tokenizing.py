"""From text to padded ids."""

import statistics
from importlib.util import find_spec

import sentencepiece
import tokenizers

import conditioning
from benchmarks.families import FAMILIES, upstream_tokenizer
from benchmarks.processes import measure
from benchmarks.texts import Texts
from benchmarks.timing import duration, race, ratio

LARGE = 16_384
_ROUNDS = {1: 900, 16: 90, 1024: 30, LARGE: 9}
_SET_UP = """
import sys, time, conditioning
tokenizer = conditioning.load_tokenizer(sys.argv[1])
start = time.perf_counter()
tokenizer.encode_padded(["a"] * 1000)
print(time.perf_counter() - start)
"""


def _bare(file):
    """The library alone, as its documentation batches: lists of ids, with no padding."""
    if file.suffix == ".model":
        return sentencepiece.SentencePieceProcessor(str(file)).encode
    if file.suffix == ".tiktoken":
        encode = conditioning.load_tokenizer(file)._engine._encoding.encode_ordinary
        return lambda texts: list(map(encode, texts))  # Faster than its batch call.
    text = conditioning.load_tokenizer(file)._engine.source.text
    engine = tokenizers.Tokenizer.from_str(text)
    batch = (
        engine.compile().encode_batch if hasattr(engine, "compile") else engine.encode_batch_fast
    )
    return lambda texts: [each.ids for each in batch(texts, add_special_tokens=False)]


def _ours(file, rules, max_len, fast):
    tokenizer = conditioning.load_tokenizer(file, rules=rules)
    if not fast:
        vars(tokenizer._engine)["kernel"] = None
    return lambda texts: tokenizer.encode_padded(texts if len(texts) > 1 else texts[0], max_len)


def _compare(report, label, contenders, texts, cases):
    for function in contenders.values():
        function(texts.take(1024))
    for count, length in cases:
        batches = [texts.take(count, length) for _ in range(_ROUNDS[count])]
        times = race(contenders, batches)
        size = sum(len(text.encode()) for batch in batches for text in batch) / len(batches)
        peer, plain = times["peer"], times["plain"]
        uses_kernel = count >= 1000 and "fast" in times
        fast = (
            [f"{size / times['fast'] / 1e6:.0f} MB/s", ratio(peer, times["fast"])]
            if uses_kernel
            else ["", ""]
        )
        report.row(label, f"{count:,} {length}", duration(plain), ratio(peer, plain), *fast)


def run(report, options):
    data = options.data / "data"
    texts = {language: Texts(options.data, language) for language in ("en", "ja")}
    header = ["Texts", "Ours", "Over the peer", "With `fast`", "Over the peer"]
    title = "`encode_padded` beside the bare engine's unpadded batch"
    report.table(title, "Tokenizer", *header)
    for name, language in (
        ("llm-jp-3.model", "ja"),
        ("pocket-english.model", "en"),
        ("llm-jp-3.tokenizer.json", "ja"),
        ("qwen2.vocab.json", "en"),
        ("o200k_base.tiktoken", "en"),
    ):
        contenders = {"peer": _bare(data / name), "plain": _ours(data / name, None, None, False)}
        if name.startswith(("llm", "pocket")):
            contenders["fast"] = _ours(data / name, None, None, True)
        _compare(
            report,
            name,
            contenders,
            texts[language],
            [(1024, "short"), (1024, "long"), (LARGE, "short")],
        )

    report.table("The kernel's set-up, once compiled", "Tokenizer", "Time")
    for name in ("llm-jp-3.tokenizer.json", "llm-jp-3.model", "pocket-english.model"):
        times = [float(measure(_SET_UP, data / name).output) for _ in range(5)]
        report.row(name, duration(statistics.median(times)))

    if find_spec("transformers") is None:  # It pins tokenizers 0.23, so 1.x is timed without it.
        return
    report.table("`encode_padded` under a model's rules, beside upstream", "Model", *header)
    for name, rules in (("irodori-v3", "irodori"), ("pocket", "pocket-tts/english")):
        family = FAMILIES[name]
        upstream = upstream_tokenizer(family, options.data)
        contenders = {"peer": lambda batch, run=upstream, width=family.max_len: run(batch, width)}
        for key in ("plain", "fast"):
            contenders[key] = _ours(options.data / name, rules, family.max_len, key == "fast")
        cases = [(1, "short"), (1, "long"), (16, "short"), (1024, "short"), (LARGE, "short")]
        _compare(report, name, contenders, texts[family.language], cases)
