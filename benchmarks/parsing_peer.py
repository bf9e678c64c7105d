"""supar's CRF constituency parser, for `parsing.py --peer`. It runs in supar's own environment.

    python -m venv peer && peer/bin/pip install supar==1.1.4

Its model, loss, batches and decoding are supar's. Its own `train` counts epochs and needs an
optimiser that transformers has dropped, so the schedule is here: as ours, the rate falls to zero
as the minutes end, token embeddings stay fixed, and the encoder trains in bfloat16.
"""

import itertools
import re
import sys
import time
from pathlib import Path

import nltk
import torch
from supar import CRFConstituencyParser
from supar.utils import Dataset

ENCODER_RATE, OWN_RATE, WARM_UP, WORDS_IN_BATCH = 2.5e-4, 1e-3, 0.05, 720
TYPED = {"``": '"', "''": '"', "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]"}
TYPED |= {"-LCB-": "{", "-RCB-": "}"}


def cleaned(tree):
    """Without function tags and empty elements, and with a tag over each word."""
    if isinstance(tree, str):
        return nltk.Tree("XX", [tree])
    if len(tree) == 1 and isinstance(tree[0], str):
        return None if tree.label() == "-NONE-" else tree
    children = [child for child in map(cleaned, tree) if child is not None]
    return nltk.Tree(re.sub(r"(?<=[^-=])[-=].*", "", tree.label()), children) if children else None


def read(path):
    # A no-break space may stand inside a word.
    words = {"node_pattern": r"[^ \t()]+", "leaf_pattern": r"[^ \t()]+"}
    trees = [nltk.Tree.fromstring(line, **words) for line in path.read_text().split("\n") if line]
    return [nltk.Tree("TOP", [cleaned(tree)]) for tree in trees]


def train(parser, path, end):
    model = parser.model
    loader = Dataset(parser.transform, path).build(WORDS_IN_BATCH, 32, True).loader
    model.encoder.bert.get_input_embeddings().requires_grad_(False)
    gentle = set(model.encoder.bert.parameters())
    own = [each for each in model.parameters() if each not in gentle]
    groups = [{"params": list(gentle), "lr": ENCODER_RATE}, {"params": own, "lr": OWN_RATE}]
    parser.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    start = time.process_time()

    def share_of_rate(_):
        done = (time.process_time() - start) / (end - start)
        return max(min(done / WARM_UP, 1 - done), 0)

    parser.scheduler = torch.optim.lr_scheduler.LambdaLR(parser.optimizer, share_of_rate)
    bert = model.encoder.bert
    exact = bert.forward
    bert.forward = torch.autocast("cpu", enabled=torch.cpu.get_capabilities()["avx512_bf16"])(exact)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    parser._train(itertools.takewhile(lambda _: time.process_time() < end, batches))
    bert.forward = exact


def main(folder, encoder, minutes):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    end, path = time.process_time() + 60 * minutes, str(folder / "cleaned.mrg")
    lines = (
        tree.pformat(margin=10**9).replace("\xa0", "_") for tree in read(folder / "training.mrg")
    )
    Path(path).write_text("\n".join(lines) + "\n")
    settings = {"encoder": "bert", "bert": encoder, "feat": [], "build": True, "finetune": True}
    settings |= {"train": path, "update_steps": 1, "clip": 5.0, "mbr": True}
    parser = CRFConstituencyParser.build(
        str(folder / "model"), encoder_dropout=0.1, mlp_dropout=0.1, **settings
    )
    field = parser.transform.WORD[0]
    field.tokenize = lambda word, tokenize=field.tokenize: tokenize(TYPED.get(word, word))
    train(parser, path, end)

    gold = read(folder / "test.mrg")
    start = time.process_time()
    options = {"lang": None, "verbose": False, "buckets": 32, "batch_size": 2000}
    parsed = parser.predict([tree.leaves() for tree in gold], **options).trees
    print(f"{len(gold) / (time.process_time() - start):9.2f}  sentences a second", flush=True)
    for wanted, tree in zip(gold, parsed, strict=True):  # it gives no tags, and scoring needs them
        for place, (word, tag) in zip(tree.treepositions("leaves"), wanted.pos(), strict=True):
            tree[place[:-1]] = nltk.Tree(tag, [word])
    (folder / "parsed.mrg").write_text("".join(t.pformat(margin=10**9) + "\n" for t in parsed))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]))
