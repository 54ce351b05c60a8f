"""From text to padded ids."""

import json
import random
import statistics
import tempfile
from importlib.util import find_spec
from pathlib import Path

import sentencepiece
import tokenizers

import conditioning
from benchmarks.families import FAMILIES, upstream_tokenizer
from benchmarks.processes import measure
from benchmarks.texts import Texts
from benchmarks.timing import duration, race, ratio, seconds

LARGE = 16_384
_ROUNDS = {1: 600, 16: 60, 1024: 9, LARGE: 3}
_SET_UP = """
import sys, time, conditioning
tokenizer = conditioning.load_tokenizer(sys.argv[1])
start = time.perf_counter()
tokenizer._bodies.batches.start()
print(time.perf_counter() - start)
"""
FILES = {
    "llm-jp-3.model": "ja",
    "pocket-english.model": "en",
    "llm-jp-3.tokenizer.json": "ja",
    "pocket-english.tokenizer.json": "en",
    "qwen2.vocab.json": "en",
    "o200k_base.tiktoken": "en",
}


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
    batches = tokenizer._bodies.batches
    if fast:
        batches.start()
    else:
        batches.start = lambda: None
    return lambda texts: tokenizer.encode_padded(texts if len(texts) > 1 else texts[0], max_len)


def _compare(report, label, contenders, texts, cases):
    for function in contenders.values():
        function(texts.take(1024))
    for count, length in cases:
        batches = [texts.take(count, length) for _ in range(_ROUNDS[count])]
        times = race(contenders, batches)
        size = sum(len(text.encode()) for batch in batches for text in batch) / len(batches)
        peer, plain = times["peer"], times["plain"]
        uses_kernel = count > 1 and "fast" in times
        fast = (
            [f"{size / times['fast'] / 1e6:.0f} MB/s", ratio(peer, times["fast"])]
            if uses_kernel
            else ["", ""]
        )
        report.row(label, f"{count:,} {length}", duration(plain), ratio(peer, plain), *fast)


HEADER = ["Texts", "Ours", "Over the peer", "With `fast`", "Over the peer"]


def run(report, options):
    data = options.data / "data"
    texts = {language: Texts(options.data, language) for language in ("en", "ja")}
    title = "`encode_padded` beside the bare engine's unpadded batch"
    report.table(title, "Tokenizer", *HEADER)
    for name, language in FILES.items():
        contenders = {"peer": _bare(data / name), "plain": _ours(data / name, None, None, False)}
        if name.startswith(("llm", "pocket")):
            contenders["fast"] = _ours(data / name, None, None, True)
        cases = [(16, "short"), (1024, "short"), (1024, "long"), (LARGE, "short")]
        _compare(report, name, contenders, texts[language], cases)


def _large_vocabulary(file):
    """A BPE tokenizer.json of Gemma's size: 262,144 pieces, and about twice as many merges."""
    chance, letters = random.Random(0), "abcdefghijklmnopqrstuvwxyz"
    words = ["▁", *letters]
    vocab = {piece: index for index, piece in enumerate(["<unk>", "<bos>", "<", ">", *words])}
    while len(vocab) < 262_144:
        word = words[int(len(words) * chance.random() ** 2)] + chance.choice(letters)
        if word not in vocab:
            vocab[word] = len(vocab)
            words.append(word)
    cuts = ((word[:at], word[at:]) for word in words for at in range(1, len(word)))
    merges = [pair for pair in cuts if pair[0] in vocab and pair[1] in vocab]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    spec = {
        "version": "1.0",
        "added_tokens": [{"id": 1, "content": "<bos>", "special": True, **flags}],
        "model": {"type": "BPE", "unk_token": "<unk>", "vocab": vocab, "merges": merges},
    }
    file.write_text(json.dumps(spec, indent=2, ensure_ascii=False), encoding="utf-8")


def _bare_load(file):
    engine = tokenizers.Tokenizer.from_file(str(file))
    return engine.compile() if hasattr(engine, "compile") else engine


def run_tokenizer_start(report, options):
    with tempfile.TemporaryDirectory() as folder:
        _large_vocabulary(file := Path(folder, "tokenizer.json"))
        times = race({"peer": _bare_load, "ours": conditioning.load_tokenizer}, [file] * 3)
        typed = seconds(conditioning.load_tokenizer(file).encode, "a<bos>")
    columns = ["Load", "Over the bare engine", "The first typed control token"]
    report.table("A tokenizer of 262,144 pieces", *columns)
    report.row(duration(times["ours"]), ratio(times["peer"], times["ours"]), duration(typed))

    data = options.data / "data"
    columns = [
        "The first 1,000 texts",
        "Over the bare engine",
        "The kernel's set-up, once compiled",
    ]
    report.table("A tokenizer that has just loaded", "Tokenizer", *columns)
    for name in filter(lambda name: name.startswith(("llm", "pocket")), FILES):
        file, batch = data / name, Texts(options.data, FILES[name]).take(1000)
        rounds = [
            (
                seconds(_bare(file), batch),
                seconds(conditioning.load_tokenizer(file).encode_padded, batch),
            )
            for _ in range(3)
        ]
        peer, ours = map(statistics.median, zip(*rounds, strict=True))
        set_up = min(float(measure(_SET_UP, file).output) for _ in range(2))
        report.row(name, duration(ours), ratio(peer, ours), duration(set_up))


def run_tokenizer_rules(report, options):
    texts = {language: Texts(options.data, language) for language in ("en", "ja")}
    if find_spec("transformers") is None:  # It pins tokenizers 0.23, so 1.x is timed without it.
        return
    report.table("`encode_padded` under a model's rules, beside upstream", "Model", *HEADER)
    for name, rules in (("irodori-v3", "irodori"), ("pocket", "pocket-tts/english")):
        family = FAMILIES[name]
        upstream = upstream_tokenizer(family, options.data)
        contenders = {"peer": lambda batch, run=upstream, width=family.max_len: run(batch, width)}
        for key in ("plain", "fast"):
            contenders[key] = _ours(options.data / name, rules, family.max_len, key == "fast")
        cases = [(1, "short"), (1, "long"), (16, "short"), (1024, "short"), (LARGE, "short")]
        _compare(report, name, contenders, texts[family.language], cases)
