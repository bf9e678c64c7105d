"""Finding a function again after it was changed, against TF-IDF of its tokens.

python benchmarks/clones.py

Files are split in two by a hash of their names. Each method's setting is the one that does best
on the first half, and its figure is from the second. A query is looked up among all functions.
"""

import ast
import random
import re
import sysconfig
import zlib
from itertools import product
from pathlib import Path

import numpy as np
from common import QUICK, quick_parser, scaled
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import treevec

QUERIES = scaled(1000)
FEWEST_STATEMENTS = 3
TOKEN = re.compile(r"\w+|[^\w\s]")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def half_of(name):
    return zlib.crc32(name.encode()) % 2


def without_docstring(source):
    [function] = ast.parse(source).body
    if ast.get_docstring(function) is not None:
        function.body = function.body[1:] or [ast.Pass()]
    return function


def cloned(source, statements, rng):
    """With new names for all that it binds, no docstring, and a statement more or less."""
    function = without_docstring(source)
    if rng.random() < 0.5:
        function.body.pop(rng.randrange(len(function.body)))
    else:
        added = ast.parse(rng.choice(statements)).body[0]
        function.body.insert(rng.randrange(len(function.body) + 1), added)
    nodes = list(ast.walk(function))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)} | {function.name}
    bound |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    names = {name: f"v{rng.randrange(10**6)}" for name in sorted(bound - {"self", "cls"})}
    for node, field in product(nodes, ("id", "arg", "name")):
        if isinstance(node, (ast.Name, ast.arg, *FUNCTIONS)) and hasattr(node, field):
            setattr(node, field, names.get(getattr(node, field), getattr(node, field)))
    return ast.unparse(function)


def main():
    """The standard library's functions, less its tests, and clones of them."""
    library, found, rng = Path(sysconfig.get_path("stdlib")), {}, random.Random(0)
    for path in sorted(library.glob("c[a-o]*.py" if QUICK else "**/*.py")):
        name = path.relative_to(library)
        if not {"test", "tests", "idle_test", "site-packages"} & set(name.parts):
            for tree in treevec.read(path, functions=True):
                found[tree] = half_of(name.as_posix())
    sources = [treevec.dumps(tree, format="python") for tree in found]
    functions = list(map(without_docstring, sources))
    bare = list(map(ast.unparse, functions))
    simple = [s for f in functions for s in f.body if isinstance(s, ast.Assign | ast.Expr)]
    statements = list(map(ast.unparse, rng.sample(simple, 2 * QUERIES)))
    rows, halves = [], list(found.values())
    for half in 0, 1:
        long = [i for i, f in enumerate(functions) if len(f.body) >= FEWEST_STATEMENTS]
        rows += rng.sample([i for i in long if halves[i] == half], QUERIES)
    clones = [cloned(sources[row], statements, rng) for row in rows]
    queries = [treevec.loads(clone, format="python", functions=True)[0] for clone in clones]
    texts = {"": (sources, clones), ", no docstrings": (bare, clones)}
    compare(list(found), queries, rows, np.repeat([0, 1], QUERIES), texts, same=bare)


def by_tokens(texts, longest):
    for (note, (stored, asked)), sublinear in product(texts.items(), (False, True)):
        options = {"ngram_range": (1, longest), "sublinear_tf": sublinear, "lowercase": False}
        vectorizer = TfidfVectorizer(token_pattern=TOKEN.pattern, dtype=np.float32, **options)
        rows, queries = vectorizer.fit_transform(stored).T.tocsr(), vectorizer.transform(asked)
        parts = [queries[start : start + 200] @ rows for start in range(0, len(asked), 200)]
        yield f"{sublinear=}{note}", np.concatenate([p.toarray().argmax(axis=1) for p in parts])


def by_fragments(trees, queries, dim, settings=None):
    ignores = [("docstrings",), ("names", "docstrings")]
    for weights, ignore in settings or product([None, "idf"], ignores):
        embedding = treevec.FragmentEmbedding(dim, weights=weights, ignore=ignore).fit(trees)
        stored, asked = (normalize(embedding.encode(part)) for part in (trees, queries))
        yield f"{weights=}, {ignore=}", (asked @ stored.T).argmax(axis=1)


def compare(trees, queries, originals, halves, texts, same):
    """A function with the same code as the original counts as the original."""
    print(f"The original is first among {len(trees)} functions, of {halves.sum()} queries")
    methods = {
        "token TF-IDF": by_tokens(texts, 1),
        "with token pairs": by_tokens(texts, 2),
        "default fragments": by_fragments(trees, queries, 256, settings=[(None, ())]),
        "fragments, 256": by_fragments(trees, queries, 256),
        "fragments, 1024": by_fragments(trees, queries, 1024),
    }
    for method, settings in methods.items():
        right = {
            setting: np.array([same[a] == same[b] for a, b in zip(found, originals, strict=True)])
            for setting, found in settings
        }
        chosen = max(right, key=lambda setting: right[setting][halves == 0].mean())
        tested = right[chosen][halves == 1]
        print(f"  {method:18}{tested.mean():7.1%}{(~tested).sum():5} missed  {chosen}", flush=True)


if __name__ == "__main__":
    quick_parser(__doc__).parse_args()
    main()
