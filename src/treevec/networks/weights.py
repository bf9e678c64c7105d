"""Networks into the tensors of a stored file, and back."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import nn

from treevec._plumbing.storage import Tensors, damaged, pack_labels, unpack_labels
from treevec.networks.encoder import EncoderSizes, WordEncoder
from treevec.networks.reading import stored_features

if TYPE_CHECKING:
    from treevec.networks.pretrained import Pretrained


def weights_of(network: nn.Module, prefix: str) -> Tensors:
    """The weights under torch's names, after a prefix."""
    return {prefix + name: value.cpu().numpy() for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, prefix: str, tensors: Tensors, file: str) -> None:
    for name, weights in network.state_dict().items():
        stored = tensors.get(prefix + name)
        if stored is None or stored.shape != (weights.shape or stored.shape):
            raise damaged(file, f"its weights {name} are missing, or do not fit its configuration")
        if not np.isfinite(stored).all():
            raise damaged(file, f"its weights {name} hold NaN or infinity")
        weights.copy_(torch.tensor(stored).reshape(weights.shape))


def describe_encoder(encoder: WordEncoder) -> tuple[dict[str, Any], Tensors]:
    """The parameters and tensors from which `described_encoder` builds the encoder again."""
    counts = encoder.features.counts
    tensors = pack_labels("features", counts) | {"counts": np.array([*counts.values()], np.int64)}
    description = encoder.pretrained.description() if encoder.pretrained else []
    return asdict(encoder.sizes), tensors | pack_labels("pretrained", description)


def described_encoder(sizes: dict[str, Any], tensors: Tensors, file: str) -> WordEncoder:
    features = stored_features(tensors)
    return WordEncoder(EncoderSizes(**sizes), features, stored_pretrained(tensors, file))


def stored_pretrained(tensors: Tensors, file: str) -> "Pretrained | None":
    if not (description := unpack_labels("pretrained", tensors)):
        return None
    from treevec.networks.pretrained import Pretrained

    return Pretrained.described(description, file)
