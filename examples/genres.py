"""Tell MASC's genres apart from one parse tree, beside a bag of labels.

python examples/genres.py MASC
"""

import argparse
import random
from pathlib import Path

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import treevec
from treevec.integrations.sklearn import TreeVectorizer

# Model-labelled from the files' names; files whose names do not tell are left out.
GENRES = {
    "email": ["lists-*"],
    "jokes": ["jokes*"],
    "letters": ["1[01][0-9]C*"],
    "news": ["NYTnewswire*", "2000*", "2002*"],
    "science": ["14??-*", "journal.*", "pmed.*"],
    "speech": ["sw2*", "Bed0*", "Bmr0*"],
    "travel": ["History*", "Intro*", "W*ToHongKong*"],
}


def labels(tree):
    return tree.preorder()[0]


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("masc", type=Path, help="the folder of MASC's Penn Treebank files")
parser.add_argument("--per-genre", type=int, default=700, help="how many trees of each to use")
arguments = parser.parse_args()

examples = []
for genre, patterns in GENRES.items():
    paths = sorted(path for pattern in patterns for path in arguments.masc.rglob(pattern))
    found = [(tree, genre, path.name) for path in paths for tree in treevec.read(path)]
    examples += random.Random(0).sample(found, min(arguments.per_genre, len(found)))
if not examples:
    parser.error(f"there are no MASC files in {arguments.masc}")
trees, genres, files = map(list, zip(*examples, strict=True))
print(f"{len(trees)} trees of {len(set(genres))} genres, from {len(set(files))} files")

# Sentences of one file share a topic, so no file may be on both sides of a split.
splits = StratifiedGroupKFold(3, shuffle=True, random_state=0)
for name, vectorizer in {
    "bag of labels": CountVectorizer(analyzer=labels, binary=True),
    "fragments, 4096": TreeVectorizer("fragments", dim=4096),
    "fragments, 1024": TreeVectorizer("fragments", dim=1024),
    "space, 1024": TreeVectorizer(lossy=True),
    "compact, 1024": TreeVectorizer("compact", lossy=True),
}.items():
    model = make_pipeline(vectorizer, Normalizer(), RidgeClassifier(class_weight="balanced"))
    scores = cross_val_score(
        model, trees, genres, groups=files, cv=splits, scoring="balanced_accuracy"
    )
    print(f"{name:16}{scores.mean():7.1%}")
