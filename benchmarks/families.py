"""The models that are timed, and the way upstream gets from text to their tensors."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Family:
    name: str
    language: str
    module: str  # its class in torch_models
    large: int  # short texts in a batch that takes a few seconds on a CPU
    max_len: int | None = None  # what upstream pads to
    repo: str | None = None  # for real weights; the others are in the reference folder
    peer_repo: str | None = None
    has_int8: bool = True
    rules: str | None = None  # where the default would give other ids than the peers have

    def source(self, data: Path | None):
        return self.repo or data / self.name

    @property
    def is_rewritten(self):
        """Whether its upstream is written in torch_models, and is not the model's own code."""
        return self.module != "Pretrained"

    @property
    def cases(self):
        return [(1, "short"), (16, "short"), (self.large, "short"), (1, "long"), (8, "long")]


FAMILIES = {
    family.name: family
    for family in (
        Family("irodori-v3", "ja", "Irodori", 256, max_len=256),
        Family("irodori-v4", "ja", "IrodoriV4", 64, max_len=256, rules="irodori"),
        Family("irodori-v4-t5gemma-tiny", "ja", "IrodoriV4", 1024, max_len=256),
        Family("flan-t5-small", "en", "Pretrained", 256, repo="google/flan-t5-small"),
        Family(
            "minilm-onnx",
            "en",
            "Pretrained",
            256,
            repo="Xenova/all-MiniLM-L6-v2",
            peer_repo="sentence-transformers/all-MiniLM-L6-v2",
            has_int8=False,
        ),
        Family("pocket", "en", "Pocket", 1024, has_int8=False),
    )
}


def torch_module(family, data):
    from benchmarks import torch_models

    return getattr(torch_models, family.module)(family.peer_repo or family.source(data)).eval()


def upstream_tokenizer(family, data):
    """A function from texts to ids and mask. It borrows our normaliser, which is no slower."""
    import torch

    from conditioning.text.rule_files import find_rules

    source = family.peer_repo or family.source(data)
    if family.module == "Pocket":
        import sentencepiece

        encode = sentencepiece.SentencePieceProcessor(str(source / "tokenizer.model")).encode
        rules, start, pad = find_rules("pocket-tts/english"), [], 4000
    else:
        import transformers

        if not family.repo and (source / "tokenizer").is_dir():
            source /= "tokenizer"
        tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        if family.repo:

            def in_one_call(texts, max_len=None):
                inputs = tokenizer(texts, padding=True, return_tensors="pt")
                return inputs.input_ids, inputs.attention_mask.bool()

            return in_one_call

        def encode(text):
            return tokenizer.encode(text, add_special_tokens=False)

        rules, start, pad = find_rules("irodori"), [tokenizer.bos_token_id], tokenizer.pad_token_id

    def one_by_one(texts, max_len=None):
        rows = [torch.tensor(start + encode(rules.normalize(text))) for text in texts]
        ids = torch.full((len(rows), max_len or max(map(len, rows))), pad)
        mask = torch.zeros(ids.shape, dtype=torch.bool)
        for index, row in enumerate(rows):
            ids[index, : len(row)] = row
            mask[index, : len(row)] = True
        return ids, mask

    return one_by_one
