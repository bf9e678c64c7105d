"""A pretrained Hugging Face model, as a state for each word.

A model's configuration can name code or kernels on the hub. Nothing here fetches or runs those.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from treevec.errors import TreevecError, needs_extra, quoted
from treevec.networks.encoder import QuickDropout
from treevec.networks.reading import NO_TOKEN, Input, token_batches

with needs_extra("transformers"):
    transformers, tokenizers = import_module("transformers"), import_module("tokenizers")
    _auto = import_module("transformers.models.auto.modeling_auto")

MOST_TOKENS = 512  # a longer source is read in windows

MOST_BATCHES_KEPT = 3
"""Of a step's batches of windows, later ones are computed again for their gradients."""

_WITH_DECODERS = _auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
_TEXT_MODELS = {
    *_auto.MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES,
    *_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    *_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    *_WITH_DECODERS,
}
_MODELS_THAT_FETCH_KERNELS = {"mra", "rwkv", "yoso"}
_SETTINGS_THAT_NAME_CODE = ("implementation", "auto_map", "quantization", "kernel_config")
_BUILT_IN_ONLY = {"trust_remote_code": False, "attn_implementation": "eager"}


class Pretrained(nn.Module):
    """The encoder of a text model, and its tokenizer. A model file holds both."""

    def __init__(self, settings: dict[str, Any], model: Any, tokenizer: Any) -> None:
        super().__init__()
        self._settings, self.tokenizer = settings, tokenizer
        self._trains_in_bfloat16 = False
        self.had_decoder = settings["model_type"] in _WITH_DECODERS
        self.model = (model.get_encoder() if self.had_decoder else model).float()
        positions = getattr(model.config, "max_position_embeddings", None) or -1
        tokenizer.no_padding()
        most = positions - 2 if 2 < positions < MOST_TOKENS + 2 else MOST_TOKENS
        tokenizer.enable_truncation(most)
        for module in self.model.modules():
            for name, child in module.named_children():
                if type(child) is nn.Dropout and child.p < 1:
                    setattr(module, name, QuickDropout(child.p))
        self.eval()
        self._trial = torch.zeros(1, min(4, tokenizer.truncation["max_length"]), dtype=torch.long)
        self.width = self.token_states(self._trial).shape[-1]
        # A pooler sums up a sentence, and only words' states are used.
        if getattr(self.model, "pooler", None) is not None:
            self.model.pooler = None
            if not self._runs():
                self.model.pooler = nn.Identity()

    @classmethod
    def named(cls, name: str | os.PathLike[str]) -> "Pretrained":
        """From the hub, or from a folder that `save_pretrained` wrote."""
        remedy = "Give the name or folder of a Hugging Face text model that has a fast tokenizer"
        with _explaining(f"cannot load the encoder {quoted(os.fspath(name), 200)}", remedy):
            given = transformers.PretrainedConfig.get_config_dict(name)[0]
            if given.get("quantization_config"):
                raise ValueError("its weights are quantised: use the model that it was made from")
            settings = _safe(given)
            config = _config(settings)
            model, report = _model_class(settings).from_pretrained(
                name, config=config, output_loading_info=True, use_kernels=False, **_BUILT_IN_ONLY
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, config=config, trust_remote_code=False
            )
            loaded = cls(settings, model, tokenizer.backend_tokenizer)
            loaded._check(model, report["missing_keys"])
            loaded._fit_tokenizer(tokenizer.all_special_tokens)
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
        """Use mixed precision in training, if the processor and the model both can."""
        capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)()  # old ones cannot say
        self._trains_in_bfloat16 = bool(capabilities.get("avx512_bf16"))
        self._trains_in_bfloat16 &= self.train()._runs()
        self.eval()

    def _runs(self) -> bool:
        try:
            self.token_states(self._trial.to(next(self.parameters()).device))
        except (RuntimeError, TypeError):
            return False
        return True

    def forward(self, inputs: Sequence[Input], longest: int) -> Tensor:
        """(sources, longest, width): the sum of the states of each word's tokens."""
        sums = next(self.parameters()).new_zeros(len(inputs) * longest, self.width)
        for number, batch in enumerate(token_batches(inputs, longest)):
            rows, tokens, words = (torch.tensor(each, device=sums.device) for each in batch)
            if number < MOST_BATCHES_KEPT:
                states = self.token_states(rows)
            else:
                states = checkpoint(self.token_states, rows, use_reentrant=False)
            sums = sums.index_add(0, words, states.flatten(0, 1).index_select(0, tokens))
        return sums.view(len(inputs), longest, -1)

    def token_states(self, rows: Tensor) -> Tensor:
        """The mean of the upper half of the layers, which hold more syntax than the last alone."""
        with torch.autocast("cpu", enabled=self.training and self._trains_in_bfloat16):
            layers = self.model(
                input_ids=rows.clamp(min=0),
                attention_mask=(rows != NO_TOKEN).long(),
                output_hidden_states=True,
                **({"use_cache": False} if hasattr(self.model.config, "use_cache") else {}),
            ).hidden_states
        upper = layers[len(layers) // 2 :]
        if upper[0].shape[:2] != rows.shape:
            raise ValueError("it does not give a state for each token")
        # Some models project their last layer to another width.
        width = int(upper[0].shape[-1])
        normed = [torch.layer_norm(x.float(), [width]) for x in upper if x.shape[-1] == width]
        return sum(normed[1:], normed[0]) / len(normed)

    def _check(self, whole: Any, missing: Sequence[str]) -> None:
        used = {id(weights) for weights in self.parameters()}
        for name, weights in whole.named_parameters():
            if id(weights) in used and name in missing:
                raise ValueError(f"its configuration needs {name}, which its checkpoint lacks")
            if id(weights) in used and not weights.isfinite().all():
                raise ValueError(f"its weights {name} hold NaN or infinity")

    def _fit_tokenizer(self, special: Sequence[str]) -> None:
        # Without its files, transformers makes a tokenizer that has only its special tokens.
        if len(self.tokenizer.get_vocab(with_added_tokens=False).keys() - special) < 2:
            raise ValueError("it has no tokenizer: save one there with tokenizer.save_pretrained")
        known = self.model.get_input_embeddings().weight.shape[0]
        # Added tokens that the model lacks, such as BART's <mask>, are read as ordinary text.
        described = json.loads(self.tokenizer.to_str())
        added = described["added_tokens"]
        lacking = {each["content"] for each in added if each["id"] >= known}
        described["added_tokens"] = [each for each in added if each["content"] not in lacking]
        self.tokenizer = tokenizers.Tokenizer.from_str(json.dumps(described))
        numbers = [at for token, at in self.tokenizer.get_vocab().items() if token not in lacking]
        if max(*numbers, *self.tokenizer.encode(" ".join(lacking)).ids) >= known:
            raise ValueError(f"its tokenizer has more tokens than the {known:,} that it knows")


def _safe(settings: Any) -> Any:
    """A configuration without the settings that name code, or a path of this machine."""
    if isinstance(settings, list):
        return [_safe(item) for item in settings]
    if not isinstance(settings, dict):
        return settings
    unwanted = (*_SETTINGS_THAT_NAME_CODE, "_name_or_path")
    return {k: _safe(v) for k, v in settings.items() if not any(part in k for part in unwanted)}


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
