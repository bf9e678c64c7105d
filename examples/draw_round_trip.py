"""Draw the README's picture: a tree, its vector, and the tree that the vector decodes to.

python examples/draw_round_trip.py docs/figures/round-trip.png
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import treevec

SENTENCE = "(S (NP (DT The) (NN heron)) (VP (VBD caught) (NP (NNS eels))))"


def draw_tree(axes, tree, title):
    nodes = dict(tree.walk())
    leaves = [path for path, node in nodes.items() if not node.children]

    def place(path):
        below = [at for at, leaf in enumerate(leaves) if leaf[: len(path)] == path]
        return sum(below) / len(below), -len(path)

    for path, node in nodes.items():
        axes.plot(*zip(place(path), place(path[:-1]), strict=True), color="0.6", linewidth=1)
        colour = "0.15" if node.children else "tab:blue"
        box = {"facecolor": "white", "edgecolor": "none", "pad": 2}
        axes.text(*place(path), node.label, ha="center", va="center", color=colour, bbox=box)
    axes.set_title(title, fontsize=10)
    axes.margins(0.15, 0.08)
    axes.axis("off")


def main(path):
    codec = treevec.CompactCodec(256).fit(treevec.read(Path(__file__).with_name("treebank.mrg")))
    [tree] = treevec.loads(SENTENCE)
    vectors = codec.encode([tree])
    [result] = codec.decode(vectors)

    figure = Figure(figsize=(9, 2.7), layout="constrained")
    before, middle, after = figure.subplots(1, 3)
    draw_tree(before, tree, "A tree")
    limit = abs(vectors).max()
    middle.imshow(vectors.reshape(16, 16), cmap="RdBu", vmin=-limit, vmax=limit)
    middle.set_title(f"Its vector: {codec.dim} numbers", fontsize=10)
    middle.axis("off")
    for x, word in ((-0.22, "encode"), (1.22, "decode")):
        middle.text(x, 0.5, f"{word}\n⟶", transform=middle.transAxes, ha="center", va="center")
    draw_tree(after, result.tree, f"The tree again (exact: {result.exact})")
    figure.savefig(path, dpi=130)


if __name__ == "__main__":
    main(sys.argv[1])
