"""RoleDecomposition on vectors whose scheme is known, and its time and memory on many sentences.

python benchmarks/roles.py MASC [known|scale]
"""

import resource
import time
import warnings
from collections import defaultdict

import numpy as np
from common import QUICK, masc_parser, scaled
from sentences import sentences, treebank

from treevec.analysis import RoleDecomposition

SEQUENCE_SCHEMES = ["left-to-right", "right-to-left", "bidirectional", "wickel"]
TREE_SCHEMES = ["path", "depth", "parent"]
DIMS = {"filler_dim": 2, "role_dim": 2} if QUICK else {}


def made_by(scheme, structures, width, rng, filler_dim=16, role_dim=8):
    """Tensor products of random fillers and roles, through a random linear map."""
    fillers = defaultdict(lambda: rng.standard_normal(filler_dim))
    roles = defaultdict(lambda: rng.standard_normal(role_dim))
    sums = []
    for bindings in map(RoleDecomposition(scheme).bindings, structures):
        bound = np.transpose([roles[r] for _, r in bindings]) @ [fillers[f] for f, _ in bindings]
        sums.append(bound.ravel())
    return (sums @ rng.standard_normal((filler_dim * role_dim, width))).astype(np.float32)


def held_out(scheme, structures, vectors):
    """R squared on every fifth row, and the share of its bindings that are unseen."""
    training = [row for row in range(len(structures)) if row % 5]
    model = RoleDecomposition(scheme, **DIMS)
    model.fit([structures[row] for row in training], vectors[training])
    unseen = model.unseen(structures[::5])
    with warnings.catch_warnings(action="ignore"):
        score = model.score(structures[::5], vectors[::5])
    return score, (unseen.fillers + unseen.roles) / unseen.bindings


def known(trees, rng):
    digits = [rng.integers(10, size=rng.integers(1, 7)).tolist() for _ in range(scaled(5000))]
    small = [tree for tree, _ in sentences(trees) if tree.size < 20 and tree.depth < 5]
    print(f"{len(digits)} digit sequences and {len(small)} trees; R squared on held-out rows")
    print(f"{'made by':15}{'itself':>8}{'bag':>8}{'shuffled':>10}{'unseen':>8}")
    for scheme in SEQUENCE_SCHEMES + TREE_SCHEMES:
        structures = small if scheme in TREE_SCHEMES else digits
        vectors = made_by(scheme, structures, 64, rng)
        (own, unseen), (bag, _) = (held_out(name, structures, vectors) for name in (scheme, "bag"))
        shuffled, _ = held_out(scheme, structures, rng.permutation(vectors))
        print(f"{scheme:15}{own:8.4f}{bag:8.3f}{shuffled:10.3f}{unseen:8.2%}", flush=True)


def scale(trees, rng, count=50_000, width=384):
    """MASC has too few sentences, so some are also taken backwards."""
    texts = [words for _, words in sentences(trees)]
    texts = [*texts, *(words[::-1] for words in texts)][:count]
    vectors = made_by("left-to-right", texts, width, rng)
    start = time.process_time()
    model = RoleDecomposition("left-to-right", **DIMS).fit(texts, vectors)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{len(texts)} sentences of width {width}, with {len(model.fillers)} distinct words")
    print(f"  fitted in {seconds:.0f} s of CPU; the process peaked at {peak:.2f} GB")
    print(f"  R squared on the same rows: {model.score(texts, vectors):.4f}")


def main():
    parts = {part.__name__: part for part in (scale, known)}
    parser = masc_parser(__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="by default, both")
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        parts[name](treebank(arguments.masc), np.random.default_rng(0))


if __name__ == "__main__":
    main()
