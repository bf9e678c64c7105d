"""A pretrained Hugging Face model, as a state for each word.

A model's configuration can name code or kernels on the hub. Nothing here fetches or runs those.
"""

import copy
import json
import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from treevec._plumbing.atomic import FilePath
from treevec.errors import TreevecError, needs_extra, quoted
from treevec.networks.words import Words

with needs_extra("transformers"):
    transformers, tokenizers = import_module("transformers"), import_module("tokenizers")
    _auto = import_module("transformers.models.auto.modeling_auto")

MOST_TOKENS = 512
"""A longer source is read in windows."""

_TEXT_MODELS = {
    *_auto.MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES,
    *_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    *_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    *_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
}
_MODELS_THAT_FETCH_KERNELS = {"mra", "rwkv", "yoso"}
_SETTINGS_THAT_NAME_CODE = ("implementation", "auto_map", "quantization", "kernel_config")
_BUILT_IN_ONLY = {"trust_remote_code": False, "attn_implementation": "eager"}


class Window(NamedTuple):
    """Tokens that the model reads together, and each pair of a token and a word that overlap."""

    tokens: list[int]
    overlaps: list[tuple[int, int]]


class Pretrained(nn.Module):
    """The encoder of a text model, and its tokenizer. A model file holds both."""

    def __init__(self, settings: dict[str, Any], model: Any, tokenizer: Any) -> None:
        super().__init__()
        self._settings, self.tokenizer = settings, tokenizer
        self._trains_in_bfloat16 = False
        self.had_decoder = _has_decoder(settings)
        self.model = (model.get_encoder() if self.had_decoder else model).float()
        if hasattr(self.model, "pooler"):
            self.model.pooler = None  # it sums up a sentence, and only words' states are used
        positions = getattr(model.config, "max_position_embeddings", None) or -1
        tokenizer.no_padding()
        tokenizer.enable_truncation(
            min(MOST_TOKENS, positions - 2) if positions > 2 else MOST_TOKENS
        )
        self.eval()
        with torch.no_grad():
            self.width = self.token_states(
                [[0] * min(4, tokenizer.truncation["max_length"])]
            ).shape[-1]

    @classmethod
    def named(cls, name: str | os.PathLike[str]) -> "Pretrained":
        """From the hub, or from a folder that `save_pretrained` wrote."""
        remedy = "Give the name or folder of a Hugging Face text model that has a fast tokenizer"
        with _explaining(f"cannot load the encoder {quoted(os.fspath(name), 200)}", remedy):
            settings = _safe(transformers.PretrainedConfig.get_config_dict(name)[0])
            config = _config(settings)
            model, report = _model_class(settings).from_pretrained(
                name, config=config, output_loading_info=True, **_BUILT_IN_ONLY
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, config=config, trust_remote_code=False
            )
            loaded = cls(settings, model, tokenizer.backend_tokenizer)
            loaded._check(model, report["missing_keys"])
        return loaded

    @classmethod
    def described(cls, description: Sequence[str], file: str) -> "Pretrained":
        """The model that had this `description`, without its weights."""
        remedy = "Train the model again, or use the version of transformers that it was made with"
        with _explaining(f"{file}: cannot rebuild its encoder", remedy):
            settings = _safe(json.loads(description[0]))
            model = _model_class(settings).from_config(_config(settings), **_BUILT_IN_ONLY)
            return cls(settings, model, tokenizers.Tokenizer.from_str(description[1]))

    def description(self) -> list[str]:
        """The model's configuration and its tokenizer, as JSON."""
        return [json.dumps(self._settings), self.tokenizer.to_str()]

    def tune(self, tuned: bool) -> None:
        """Token embeddings stay fixed: training sees few of them, and they are half the weights."""
        self.requires_grad_(tuned)
        self.model.get_input_embeddings().requires_grad_(False)

    def train_in_bfloat16_if_fast(self) -> None:
        """Use mixed precision in training, if the processor has instructions for it."""
        if hasattr(torch.cpu, "get_capabilities"):  # older versions of torch cannot say
            self._trains_in_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    def windows(self, source: Words) -> list[Window]:
        """The source's text as tokens."""
        # The tokenizer refuses lone surrogates. A question mark keeps the offsets.
        encoding = self.tokenizer.encode(source.text.encode(errors="replace").decode())
        ends = [source.end(place) for place in range(len(source))]
        windows = []
        for window in (encoding, *encoding.overflowing):
            overlaps = [
                (token, word)
                for token, (start, end) in enumerate(window.offsets)
                for word in range(bisect_right(ends, start), bisect_left(source.starts, end))
            ]
            windows.append(Window(window.ids or [0], overlaps))
        return windows

    def forward(self, sources: Sequence[Sequence[Window]], length: int) -> Tensor:
        """(sources, length, width): the sum of each word's tokens, standardised."""
        windows = [(row, window) for row, source in enumerate(sources) for window in source]
        states = self.token_states([window.tokens for _, window in windows])
        pairs = [
            (number * states.shape[1] + token, row * length + word)
            for number, (row, window) in enumerate(windows)
            for token, word in window.overlaps
        ]
        tokens, words = torch.tensor(pairs, dtype=torch.long, device=states.device).view(-1, 2).T
        sums = states.new_zeros(len(sources) * length, self.width)
        sums = sums.index_add(0, words, states.flatten(0, 1).index_select(0, tokens))
        return torch.layer_norm(sums, [self.width]).view(len(sources), length, -1)

    def token_states(self, rows: list[list[int]]) -> Tensor:
        """The mean of the upper half of the layers, which hold more syntax than the last alone."""
        device = next(self.parameters()).device
        tokens = pad_sequence([torch.tensor(row) for row in rows], True, -1).to(device)
        with torch.autocast("cpu", enabled=self.training and self._trains_in_bfloat16):
            layers = self.model(
                input_ids=tokens.clamp(min=0),
                attention_mask=(tokens >= 0).long(),
                output_hidden_states=True,
            ).hidden_states
        upper = layers[len(layers) // 2 :]
        if upper[0].shape[:2] != tokens.shape:
            raise ValueError("it does not give a state for each token")
        # Some models project their last layer to another width.
        stacked = torch.stack([layer.float() for layer in upper if layer.shape == upper[0].shape])
        return torch.layer_norm(stacked, stacked.shape[-1:]).mean(0)

    def _check(self, whole: Any, missing: Sequence[str]) -> None:
        used = {id(weights) for weights in self.parameters()}
        for name, weights in whole.named_parameters():
            if id(weights) in used and name in missing:
                raise ValueError(f"its configuration needs {name}, which its checkpoint lacks")
            if id(weights) in used and not weights.isfinite().all():
                raise ValueError(f"its weights {name} hold NaN or infinity")
        known = self.model.get_input_embeddings().weight.shape[0]
        if self.tokenizer.get_vocab_size() > known:
            raise ValueError(f"its tokenizer has more tokens than the {known:,} that it knows")


def to_train(name: FilePath | None, earlier: Pretrained | None, tune: bool) -> Pretrained | None:
    """The named encoder. A loaded model has no name for its own, and starts from a copy of it."""
    encoder = copy.deepcopy(earlier) if name is None else Pretrained.named(name)
    if encoder is not None:
        encoder.tune(tune)
    return encoder


def _safe(settings: Any) -> Any:
    """A configuration without the settings that name code, or a path of this machine."""
    if isinstance(settings, list):
        return [_safe(item) for item in settings]
    if not isinstance(settings, dict):
        return settings
    unwanted = (*_SETTINGS_THAT_NAME_CODE, "_name_or_path")
    return {
        name: _safe(value)
        for name, value in settings.items()
        if not any(part in name for part in unwanted)
    }


def _config(settings: dict[str, Any]) -> Any:
    kind = settings.get("model_type")
    if kind is None:
        raise ValueError("it has no config.json that names a model_type")
    if kind not in transformers.CONFIG_MAPPING or kind in _MODELS_THAT_FETCH_KERNELS:
        raise ValueError(f"a model of type {kind!r} needs code from the hub, which is never run")
    config = transformers.AutoConfig.for_model(**settings)
    if kind not in _TEXT_MODELS or hasattr(config, "vision_config") or config.sub_configs:
        raise ValueError(f"a model of type {kind!r} does not read text alone")
    return config


def _has_decoder(settings: dict[str, Any]) -> bool:
    return settings["model_type"] in _auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES


def _model_class(settings: dict[str, Any]) -> Any:
    """Where transformers has a class for the encoder alone, no decoder is built."""
    if settings.get("model_type") in _auto.MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES:
        return transformers.AutoModelForTextEncoding
    return transformers.AutoModel


@contextmanager
def _explaining(problem: str, remedy: str) -> Iterator[None]:
    """Keep transformers quiet, and turn whatever it raises into one of our errors."""
    logs = transformers.utils.logging
    verbosity, had_bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    except Exception as error:  # a bad configuration raises errors of every type
        raise TreevecError(f"{problem}: {error}\n{remedy}") from error
    finally:
        logs.set_verbosity(verbosity)
        if had_bars:
            logs.enable_progress_bar()
