"""The same numbers as the models' own code, on the CPU and on a GPU."""

import json
import random
from dataclasses import replace

import fixtures
import ml_dtypes
import numpy as np
import pytest
from helpers import error, real_rows
from safetensors.numpy import load_file

import conditioning
from conditioning.runtime import plans

CHECKPOINTS = ["pocket", "pocket-low-rank", "irodori-v1-tiny", "irodori-v3-tiny", "irodori-v3"]
CHECKPOINTS += ["irodori-v4-tiny", "irodori-v4-t5gemma-tiny", "irodori-v4"]
LONG = " ".join(fixtures.ENGLISH[:4] * 8)
REAL_TEXTS = ["Hi", "A calm, low voice.\n", "Two  spaces,\ta tab and a mark\u200b", LONG]


def assert_reference_cases(folder, tolerance=1e-4, **options):
    cases = json.loads((folder / "expected.json").read_bytes())
    states = load_file(folder / "expected.safetensors")
    # Upstream's ids, without what this library adds to v4's rules or spells out.
    rules = "irodori" if folder.name.startswith("irodori-v4") else None
    model = conditioning.load(folder, rules=rules, spell_out="none", **options)
    for kind in sorted({case["input"] for case in cases}):
        side = model if kind == "text" else model.caption
        batch = [("", np.zeros((0, side.dim)))] * 3
        for index, case in enumerate(cases):
            if case["input"] == kind:
                assert side.tokenizer.normalize(case["text"]) == case["normalized"]
                assert side.encode_padded(case["text"]).ids.tolist() == [case["ids"]]
                assert error(side.condition(case["text"]).states[0], states[str(index)]) < tolerance
                batch.append((case["text"], states[str(index)]))
        random.Random(0).shuffle(batch)
        rows = real_rows(side.condition([text for text, _ in batch], 256))
        for row, (_, expected) in zip(rows, batch, strict=True):
            assert error(row, expected) < tolerance


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_reference_checkpoints(reference, name, device):
    assert_reference_cases(reference / name, device=device)


@pytest.mark.cuda
@pytest.mark.parametrize("options", ["graphs", "overlap", "graphs,overlap"])
@pytest.mark.parametrize("name", CHECKPOINTS)
def test_reference_checkpoints_with_cuda_options(reference, name, options, monkeypatch):
    monkeypatch.setenv("CONDITIONING_CUDA", options)
    monkeypatch.setattr(plans, "CUDA_PLAN", replace(plans.CUDA_PLAN, piece_tokens=64))
    assert_reference_cases(reference / name, device="cuda")


def plain_irodori(tensors, ids):
    """The fixture's text encoder, straight from the maths, in float64."""

    def rms(x, weight):
        return x / np.sqrt((x**2).mean(axis=-1, keepdims=True) + 1e-5) * weight

    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    weights = {name.removesuffix(".weight"): t.astype(np.float64) for name, t in tensors.items()}
    x = weights["text_encoder.text_embedding"][ids]
    turns = np.exp(1j * np.outer(np.arange(len(ids)), 10_000 ** -(np.arange(8) / 8)))[:, None]
    for index in range(2):
        prefix = f"text_encoder.blocks.{index}."
        w = {n.rpartition(".")[2]: t for n, t in weights.items() if n.startswith(prefix)}
        h = rms(x, w["attention_norm"])
        q, k, v = ((h @ w[name].T).reshape(-1, 2, 16) for name in ("wq", "wk", "wv"))
        q, k = (
            (rms(t, w[n]).view(complex) * turns).view(float)
            for t, n in ((q, "q_norm"), (k, "k_norm"))
        )
        scores = np.exp(np.einsum("ihd,jhd->hij", q, k) / 4)
        mixed = np.einsum("hij,jhd->ihd", scores / scores.sum(axis=-1, keepdims=True), v)
        x = x + (mixed.reshape(-1, 32) * sigmoid(h @ w["gate"].T)) @ w["wo"].T
        h = rms(x, w["mlp_norm"])
        x = x + (h @ w["w1"].T * sigmoid(h @ w["w1"].T) * (h @ w["w3"].T)) @ w["w2"].T
    return rms(x, weights["text_norm"])


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_irodori_against_the_maths(tmp_path, spec, dtype, device):
    model = conditioning.load(fixtures.write_irodori(tmp_path, spec, dtype), device=device)
    tensors = load_file(tmp_path / "model.safetensors")
    for text, row in zip(fixtures.TEXTS, real_rows(model.condition(fixtures.TEXTS)), strict=True):
        assert error(row, plain_irodori(tensors, model.tokenizer.encode(text))) < 1e-5


@pytest.mark.parametrize("family", ["t5", "modernbert"])
def test_small_checkpoints_against_transformers(model, folders, transformers, torch, family):
    kind = transformers.T5EncoderModel if family == "t5" else transformers.AutoModel
    upstream = kind.from_pretrained(folders / family)
    ids = model(family).tokenizer.encode(LONG[:500])
    expected = upstream(torch.tensor([ids])).last_hidden_state.numpy()
    assert error(model(family).condition(LONG[:500]).states, expected) < 1e-4


@pytest.mark.hub
@pytest.mark.parametrize(
    "repo", ["google/flan-t5-small", "google-t5/t5-small", "answerdotai/ModernBERT-base"]
)
def test_real_encoders(transformers, torch, repo, device):
    kind = transformers.T5EncoderModel if "t5" in repo else transformers.AutoModel
    upstream = kind.from_pretrained(repo, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(repo)
    model = conditioning.load(repo, device=device)
    assert model.tokenizer.count_tokens(LONG) > 300
    for text, row in zip(REAL_TEXTS, real_rows(model.condition(REAL_TEXTS)), strict=True):
        inputs = tokenizer(text, return_tensors="pt")
        assert model.tokenizer.encode(text) == inputs.input_ids[0].tolist()
        assert error(row, upstream(**inputs).last_hidden_state[0].numpy()) < 1e-4


@pytest.mark.hub
@pytest.mark.parametrize(
    ("repo", "table"),
    [
        ("openai-community/gpt2", "wte.weight"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "model.embed_tokens.weight"),
    ],
)
def test_real_tables(transformers, torch, repo, table, device):
    rows = transformers.AutoModel.from_pretrained(repo, dtype=torch.float32).get_input_embeddings()
    tokenizer = transformers.AutoTokenizer.from_pretrained(repo)
    result = conditioning.load(repo, table=table, device=device).condition(REAL_TEXTS)
    assert not result.states[~result.mask].any()
    for text, row in zip(REAL_TEXTS, real_rows(result), strict=True):
        assert np.array_equal(row, rows(torch.tensor(tokenizer.encode(text))).numpy())


@pytest.mark.hub
def test_real_vocab_and_merges():
    from huggingface_hub import hf_hub_download

    files = [
        hf_hub_download("openai-community/gpt2", name) for name in ("vocab.json", "merges.txt")
    ]
    whole, text = conditioning.load_tokenizer("openai-community/gpt2"), LONG + " 1234 猫 it's"
    assert conditioning.load_tokenizer(files[0]).encode(text) == whole.encode(text)


@pytest.mark.hub
def test_real_onnx_embeddings(transformers, torch, device):
    repo = "sentence-transformers/all-MiniLM-L6-v2"
    upstream = transformers.AutoModel.from_pretrained(repo)
    tokenizer = transformers.AutoTokenizer.from_pretrained(repo)
    model = conditioning.load("Xenova/all-MiniLM-L6-v2", device=device)
    for text, vector in zip(REAL_TEXTS, model.embed(REAL_TEXTS), strict=True):
        mean = upstream(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0).numpy()
        assert vector @ mean / np.linalg.norm(mean) >= 0.9999
    with pytest.raises(ValueError, match="limit is 512"):
        model.condition(LONG * 3)


@pytest.mark.hub
def test_flan_t5_generates_the_same_from_our_states(transformers, torch, device):
    repo = "google/flan-t5-small"
    texts = ["Translate to German: The voice is calm.", "What is the capital of France?"]
    upstream = transformers.T5ForConditionalGeneration.from_pretrained(repo)
    inputs = transformers.AutoTokenizer.from_pretrained(repo)(
        texts, padding=True, return_tensors="pt"
    )
    ours = conditioning.load("flan-t5-small", device=device).condition(texts, on_device=True)
    states, mask = (torch.from_dlpack(each).cpu() for each in ours)
    outputs = transformers.modeling_outputs.BaseModelOutput(last_hidden_state=states)
    generated = upstream.generate(encoder_outputs=outputs, attention_mask=mask, max_new_tokens=20)
    assert generated.tolist() == upstream.generate(**inputs, max_new_tokens=20).tolist()
    assert generated[0].tolist() != generated[1].tolist()
