"""The transducer, which learns from pairs to write a tree, or function calls, for a text or a tree.

This is a whole model, to train and use as it is. Its layers, which the parser shares, are in the
private `treevec.networks`. Modules for a network of your own are in `treevec.integrations.torch`.

`transducer` is the public face, and `model` holds a trained one's parts. Those are grouped by job:

| `pairs`, `sources` | Reading files of pairs, and checking what a user passes |
| `values` | Numbers, times, dates and durations from their words |
| `calls` | Function calls, and their tools' schemas |
| `grammar` | What is learned before training; `lessons` does that in order |
| `neural` | The network and its training. Nothing else here needs torch |
| `search` | Finding candidate trees |
| `confidence` | How far to trust the best |
"""

from treevec.learning.pairs import Pairs, read_pairs
from treevec.learning.results import Evaluation, Prediction
from treevec.learning.transducer import Transducer

__all__ = ["Evaluation", "Pairs", "Prediction", "Transducer", "read_pairs"]
