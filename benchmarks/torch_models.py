"""Each family in PyTorch, from padded ids and mask to states.

Irodori's and Pocket's text paths are written here from their maths, with the operators that their
own code calls. The other encoders are transformers' own.
"""

import json

import torch
from safetensors import safe_open
from torch import nn
from torch.nn import functional

BACKBONE = "pretrained_text_backbone.backbone."


def read(folder, *prefixes):
    with safe_open(folder / "model.safetensors", "pt") as file:
        names = [name for name in file.keys() if name.startswith(prefixes)]  # noqa: SIM118
        return {name: file.get_tensor(name).float() for name in names}, file.metadata()


def rms(x, weight):
    return x * (x.square().mean(-1, keepdim=True) + 1e-5).rsqrt() * weight


class Weights(nn.Module):
    def __init__(self, tensors):
        super().__init__()
        for name, tensor in tensors.items():
            self.register_buffer(name.replace(".", "_"), tensor)

    def weight(self, name):
        return getattr(self, name.replace(".", "_") + "_weight")

    def linear(self, x, name):
        bias = getattr(self, name.replace(".", "_") + "_bias", None)
        return functional.linear(x, self.weight(name), bias)


class Pocket(Weights):
    def __init__(self, folder):
        super().__init__(read(folder, "flow_lm.conditioner.embed")[0])

    def forward(self, ids, mask):
        return functional.embedding(ids, self.weight("flow_lm.conditioner.embed"))


class Irodori(Weights):
    def __init__(self, folder):
        tensors, metadata = read(folder, "text_")
        super().__init__(tensors)
        config = json.loads(metadata["config_json"])
        self.layers, self.heads = config["text_layers"], config["text_heads"]
        size = config["text_dim"] // self.heads
        angles = torch.outer(torch.arange(256.0), 1e4 ** -(torch.arange(0, size, 2) / size))
        self.register_buffer("angles", torch.stack([angles.cos(), angles.sin()], -1)[:, None])
        # Upstream multiplies complex numbers, which is quickest as it is, but does not compile.
        self.complex = True

    def rotate(self, x):
        pairs, angles = x.unflatten(-1, (-1, 2)), self.angles[: x.shape[1]]
        if self.complex:
            turned = torch.view_as_complex(pairs) * torch.view_as_complex(angles)
            return torch.view_as_real(turned).flatten(-2)
        (a, b), (cos, sin) = pairs.unbind(-1), angles.unbind(-1)
        return torch.stack([a * cos - b * sin, a * sin + b * cos], -1).flatten(-2)

    def attention(self, h, mask, at):
        q, k, v = (self.linear(h, f"{at}w{name}").unflatten(-1, (self.heads, -1)) for name in "qkv")
        q = self.rotate(rms(q, self.weight(f"{at}q_norm")))
        k = self.rotate(rms(k, self.weight(f"{at}k_norm")))
        heads = (each.transpose(1, 2) for each in (q, k, v))
        mixed = functional.scaled_dot_product_attention(*heads, attn_mask=mask[:, None, None])
        gated = mixed.transpose(1, 2).flatten(2) * self.linear(h, f"{at}gate").sigmoid()
        return self.linear(gated, f"{at}wo")

    def forward(self, ids, mask):
        x = functional.embedding(ids, self.weight("text_encoder.text_embedding"))
        for index in range(self.layers):
            at = f"text_encoder.blocks.{index}."
            x = x + self.attention(
                rms(x, self.weight(f"{at}attention_norm")), mask, f"{at}attention."
            )
            h = rms(x, self.weight(f"{at}mlp_norm"))
            inner = functional.silu(self.linear(h, f"{at}mlp.w1")) * self.linear(h, f"{at}mlp.w3")
            x = (x + self.linear(inner, f"{at}mlp.w2")) * mask[..., None]
        return rms(x, self.weight("text_norm"))


class IrodoriV4(Weights):
    def __init__(self, folder):
        import transformers
        from transformers import initialization

        tensors, metadata = read(folder, "text_")
        super().__init__(tensors)
        config = transformers.AutoConfig.for_model(
            **json.loads(metadata["text_encoder_config_json"])
        )
        with initialization.no_init_weights():
            if config.model_type == "modernbert":
                self.backbone = transformers.ModernBertModel(config)
            else:
                from transformers.models.t5gemma2.modeling_t5gemma2 import T5Gemma2TextEncoder

                encoder = config.encoder
                encoder.text_config._attn_implementation = "sdpa"
                self.backbone = T5Gemma2TextEncoder(encoder.text_config, encoder.eoi_token_index)
        stored = {name.removeprefix(BACKBONE): t for name, t in read(folder, BACKBONE)[0].items()}
        self.backbone.load_state_dict(stored, assign=True)

    def forward(self, ids, mask):
        states = self.backbone(input_ids=ids, attention_mask=mask).last_hidden_state
        h = rms(states, self.weight("text_encoder.residual_norm"))
        h = functional.silu(self.linear(h, "text_encoder.residual_up"))
        x = self.linear(states, "text_encoder.projector") + self.linear(
            h, "text_encoder.residual_down"
        )
        return rms(x * mask[..., None], self.weight("text_norm"))


class Pretrained(nn.Module):
    def __init__(self, repo):
        import transformers

        super().__init__()
        kind = transformers.T5EncoderModel if "t5" in repo else transformers.AutoModel
        self.model = kind.from_pretrained(repo, dtype=torch.float32)

    def forward(self, ids, mask):
        return self.model(input_ids=ids, attention_mask=mask).last_hidden_state
