"""supar's CRF constituency parser, on the trees of `parsing.py` and with its arguments.

    python -m venv peer && peer/bin/pip install supar==1.1.4 .
    peer/bin/python benchmarks/parsing_peer.py MASC --encoder NAME --minutes M
    peer/bin/python benchmarks/parsing_peer.py --quick [--encoder NAME]

Its model, loss, batches and decoding are supar's. Its own `train` counts epochs and needs an
optimiser that transformers has dropped, so the schedule is here: as ours, the rate falls to zero
as the minutes end, token embeddings stay fixed, and the encoder trains in bfloat16 where that is
fast. Its minutes start once its trees are prepared, where ours include that. With no encoder,
this scores only the trees as supar gets them, which must lose nothing.
"""

import itertools
import re
import tempfile
import time
from pathlib import Path

import nltk
import torch
from parsing import shared_arguments, show, split, typed

import treevec
from treevec.parsing import score_brackets

ENCODER_RATE, OWN_RATE, WARM_UP, WORDS_IN_BATCH = 2.5e-4, 1e-3, 0.05, 720


def cleaned(tree):
    """Without function tags and empty elements, and with a tag over each word."""
    if not tree.children:
        return nltk.Tree("XX", [tree.label])
    if tree.size == 2:
        return None if tree.label == "-NONE-" else nltk.Tree(tree.label, [tree.children[0].label])
    children = [child for child in map(cleaned, tree.children) if child is not None]
    return nltk.Tree(re.sub(r"(?<=[^-=])[-=].*", "", tree.label), children) if children else None


def as_ours(tree):
    is_word = isinstance(tree, str)
    return treevec.Tree(tree) if is_word else treevec.Tree(tree.label(), map(as_ours, tree))


def train(parser, path, minutes):
    from supar.utils import Dataset

    model = parser.model
    loader = Dataset(parser.transform, path).build(WORDS_IN_BATCH, 32, True).loader
    model.encoder.bert.get_input_embeddings().requires_grad_(False)
    gentle = set(model.encoder.bert.parameters())
    own = [each for each in model.parameters() if each not in gentle]
    groups = [{"params": list(gentle), "lr": ENCODER_RATE}, {"params": own, "lr": OWN_RATE}]
    parser.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    start = time.process_time()
    end = start + 60 * minutes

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


def parsed_by_supar(training, test, encoder, minutes, folder):
    from supar import CRFConstituencyParser

    torch.set_num_threads(1)
    torch.manual_seed(0)
    began, path = time.process_time(), str(folder / "cleaned.mrg")
    # Its reader would cut a word at a no-break space, and take a backslash for an escape.
    lines = "".join(tree.pformat(margin=10**9) + "\n" for tree in training)
    Path(path).write_text(lines.replace("\xa0", "_").replace("\\", "/"))
    settings = {"encoder": "bert", "bert": encoder, "feat": [], "build": True, "finetune": True}
    settings |= {"train": path, "update_steps": 1, "clip": 5.0, "mbr": True}
    parser = CRFConstituencyParser.build(
        str(folder / "model"), encoder_dropout=0.1, mlp_dropout=0.1, **settings
    )
    field = parser.transform.WORD[0]
    field.tokenize = lambda word, tokenize=field.tokenize: tokenize(typed(word))
    train(parser, path, minutes)
    start = time.process_time()
    show("training", [("minutes, with preparing the trees", (start - began) / 60)])
    sentences = [[word.replace("\\", "/") for word in tree.leaves()] for tree in test]
    options = {"lang": None, "verbose": False, "buckets": 32, "batch_size": 2000}
    parsed = parser.predict(sentences, **options).trees
    show("supar", [("sentences a second", len(test) / (time.process_time() - start))])
    for wanted, tree in zip(test, parsed, strict=True):  # it gives no tags, and scoring needs them
        for place, (word, tag) in zip(tree.treepositions("leaves"), wanted.pos(), strict=True):
            tree[place[:-1]] = nltk.Tree(tag, [word])
    return parsed


def main():
    options = shared_arguments(__doc__).parse_args()
    _, gold = sides = list(split(options.masc, options.development))
    training, parsed = ([nltk.Tree("TOP", [cleaned(tree)]) for tree in side] for side in sides)
    if options.encoder:
        with tempfile.TemporaryDirectory() as folder:
            minutes = options.minutes or (0.2 if options.quick else 29)
            parsed = parsed_by_supar(training, parsed, options.encoder, minutes, Path(folder))
    score = score_brackets(gold, map(as_ours, parsed))
    title = "supar" if options.encoder else "the trees as supar gets them"
    show(title, [("F1", score.f1), ("exact, %", score.exact)])


if __name__ == "__main__":
    main()
