"""Where a constituent sits in a vector, and where a token vector's context comes from."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy

from treevec._plumbing.nearest import unit_rows
from treevec._plumbing.plots import Figure
from treevec.codecs.raam import SimplifiedRAAM
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run
from treevec.experiments.flackett import common
from treevec.experiments.flackett.common import LETTERS, NIL, left_branching, pair
from treevec.tree import Tree, leaves

NEEDS = ("masc",)

START, UNSEEN = "<start of sentence>", "<no such word>"
LONGEST = 12
DRAWN_TAGS, DRAWN_EACH = 4, 6
PARTS = {"token": "token vector", "context": "without its word", "word": "its word alone"}


def last_leaf_elements() -> Numbers:
    """How each letter, as the last leaf of a left-branching tree, spreads over the elements."""
    codec = SimplifiedRAAM(nil=NIL).fit([tree for tree, _, _ in common.letter_trees()])
    first_row = 2 * len(LETTERS) + codec.dim  # after the label, and the left child's two parts
    shares = np.square(codec.constructor[first_row : first_row + len(LETTERS)])
    needed = [len(codec.elements_holding(Tree(letter), (1,))) for letter in LETTERS]
    return {"shares": shares, "needed": needed}


def neighbours(vectors: NDArray[np.float32], words: NDArray[np.str_]) -> NDArray[np.intp]:
    """Each token's nearest token of another word."""
    units = unit_rows(vectors)
    return np.where(words[:, None] == words, -2, units @ units.T).argmax(axis=1)  # type: ignore[no-any-return]


def shuffled_contexts(
    alone: NDArray[np.float32],
    context: NDArray[np.float32],
    words: NDArray[np.str_],
    shuffles: int,
    rng: np.random.Generator,
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Whose context each token is given, and what `neighbours` then finds.

    A token's vector is the sum of its two parts, so three products serve for every shuffle.
    """
    own, cross, around = alone @ alone.T, alone @ context.T, context @ context.T
    same = words[:, None] == words
    for _ in range(shuffles):
        order = rng.permutation(len(words))
        mixed = cross[:, order]
        products = own + mixed + mixed.T + around[order][:, order]
        nearness = products / np.sqrt(products.diagonal())
        yield order, np.where(same, -np.inf, nearness).argmax(axis=1)


def token_study(
    sentences: list[tuple[Tree, list[str]]], shuffles: int, rng: np.random.Generator
) -> Numbers:
    trees = [left_branching([START, *words]) for _, words in sentences]
    codec = SimplifiedRAAM(lossy=True).fit(trees)
    found = codec.token_vectors(trees)
    is_word = np.array(found.tokens) != START
    words, before = np.array(found.tokens)[is_word], np.roll(found.tokens, 1)[is_word]
    tags = np.array([tag for skeleton, _ in sentences for tag in leaves(skeleton)])

    # The context alone: the same subtraction, with a word that the codec has not seen and ignores.
    prefixes = [left_branching([START, *w[:i]]) for _, w in sentences for i in range(len(w))]
    context = codec.encode([pair(p, Tree(UNSEEN)) for p in prefixes]) - codec.encode(prefixes)
    token = found.vectors[is_word]
    alone = codec.encode([pair(Tree(UNSEEN), Tree(word)) for word in words.tolist()])
    alone -= codec.encode([pair(Tree(UNSEEN), Tree(UNSEEN))])
    parts = {"token": token, "context": context, "word": alone}
    nearest = {name: neighbours(vectors, words) for name, vectors in parts.items()}
    others = words[:, None] != words

    members = (np.flatnonzero(tags == t) for t, _ in Counter(tags.tolist()).most_common(DRAWN_TAGS))
    drawn = [index for rows in members for index in rng.permutation(rows)[:DRAWN_EACH]]
    shuffled = list(shuffled_contexts(alone, context, words, shuffles, rng))
    same_tag = [100 * np.mean(tags[near] == tags) for _, near in shuffled]
    same_before = [100 * np.mean(before[order][near] == before[order]) for order, near in shuffled]
    return {
        "tokens": len(words),
        "shuffled": {"same_tag": same_tag, "same_word_before": same_before},
        "same_tag": {name: 100 * np.mean(tags[near] == tags) for name, near in nearest.items()},
        "chance": 100 * np.mean((tags[:, None] == tags)[others]),
        "same_word_before": 100 * np.mean(before[nearest["token"]] == before),
        "interaction": float(np.abs(token - context - alone).max()),
        "linkage": hierarchy.linkage(token[drawn], "average", "cosine").clip(0),
        "drawn": [f"({before[i].replace(START, 'start')}) {words[i]}/{tags[i]}" for i in drawn],
    }


def measure(run: Run) -> Numbers:
    def tokens(rng: np.random.Generator) -> Numbers:
        short = [s for s in common.shuffled_sentences(run) if len(s[1]) <= LONGEST]
        count, shuffles = run.pick(tiny=(20, 3), quick=(150, 40), full=(400, 40))
        return token_study(short[:count], shuffles, rng)

    elements = run.step("elements", lambda _: last_leaf_elements())
    return {"elements": elements, "tokens": run.step("tokens and shuffles", tokens)}


def claims(numbers: Numbers) -> list[Claim]:
    needed, tokens = numbers["elements"]["needed"], numbers["tokens"]
    same, shuffled, count = tokens["same_tag"], tokens["shuffled"], tokens["tokens"]
    token, context = (verdicts.share(same[p] * count / 100, count) for p in ("token", "context"))
    control = np.array(shuffled["same_tag"])
    by_shuffling = verdicts.around(control.mean() / 100, control.std(ddof=1) / 100)
    return [
        Claim(
            "Six of the 36 elements hold the last leaf c",
            f"{needed[LETTERS.index('c')]} elements hold 90% of it; "
            f"for the six letters, {min(needed)} to {max(needed)}",
            "At most six hold 90% of it",
            needed[LETTERS.index("c")] <= 6,
        ),
        Claim(
            "Tokens used in similar contexts have similar vectors",
            f"Of {tokens['tokens']:,} tokens, {same['token']:.0f}% share their tag with the "
            f"nearest token of another word; with contexts shuffled, "
            f"{control.mean():.0f}% do (at most {control.max():.0f}%). "
            f"{tokens['same_word_before']:.0f}% of neighbours follow the same word, "
            f"and {np.mean(shuffled['same_word_before']):.0f}% when shuffled",
            "The share with the same tag is above what shuffled contexts give",
            verdicts.gap(token, by_shuffling).above(0),
        ),
        Claim(
            "So some kind of semantic information can be extracted from tokens",
            f"With the word left out, {same['context']:.0f}% still do, and from the word alone "
            f"{same['word']:.0f}%. The two parts add up to within {tokens['interaction']:.0e}",
            "The word adds above 5 points to what its context gives",
            verdicts.gap(token, context).above(0.05),
        ),
    ]


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(9, 5.2)
    parts = figure.subplot_mosaic([["elements", "clusters"], ["control", "clusters"]])
    tokens, axes = numbers["tokens"], parts["elements"]
    image = axes.imshow(numbers["elements"]["shares"], cmap="Greys", aspect="auto")
    figure.colorbar(image, label="share of the leaf")
    axes.set_yticks(range(len(LETTERS)), LETTERS)
    axes.set(title="The 540 trees' constructor", xlabel="element", ylabel="last leaf")

    axes = parts["control"]
    shares = {name: tokens["same_tag"][part] for part, name in PARTS.items()}
    shares["contexts shuffled"] = np.mean(tokens["shuffled"]["same_tag"])
    shares["chance"] = tokens["chance"]
    bars = axes.barh(list(shares), list(shares.values()), color="#999999", edgecolor="black")
    axes.bar_label(bars, fmt="%.0f", padding=3)
    axes.invert_yaxis()
    axes.set(title="The controls", xlabel="nearest other word has the same tag (%)")

    axes = parts["clusters"]
    hierarchy.dendrogram(
        np.array(tokens["linkage"]),
        labels=[label.replace("$", r"\$") for label in tokens["drawn"]],
        orientation="right",
        link_color_func=lambda _: "black",
        leaf_font_size=8,
        ax=axes,
    )
    axes.set(title="Token vectors, clustered", xlabel="cosine distance")
    axes.set_ylabel("(word before) word/tag")
