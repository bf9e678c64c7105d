"""Draw a walk between two trees, the mean tree of each cluster, and new samples.

python examples/tree_space.py docs/figures

It needs the extras `plot` and `sklearn`.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import KMeans

import treevec
from treevec import Tree


def walk(trees, first, last):
    """The trees on the line between two vectors, each under where it first appears."""
    space = treevec.TreeSpace().fit(trees)
    shares, found = np.linspace(0, 1, 41), {}
    line = np.linspace(*space.encode([first, last]), len(shares))
    for share, result in zip(shares, space.decode(line), strict=True):
        found.setdefault(result.tree, f"From {share:.0%} of the way")
    found |= {first: "A tree", last: "Another tree"}
    return [(title, tree) for tree, title in found.items()]


def cluster_means(space, vectors, count=4):
    clusters = KMeans(count, n_init=10, random_state=0).fit(vectors)
    sizes, means = np.bincount(clusters.labels_), space.decode(clusters.cluster_centers_)
    return [(f"The mean of {n} trees", mean.tree) for n, mean in zip(sizes, means, strict=True)]


def samples(space, vectors, count=4):
    """From a Gaussian with the vectors' mean and covariance."""
    mixes = np.random.default_rng(0).normal(size=(count, len(vectors))) / len(vectors) ** 0.5
    mean = vectors.mean(axis=0)
    return [("A sample", result.tree) for result in space.decode(mean + mixes @ (vectors - mean))]


def without_words(tree):
    return Tree(tree.label, [without_words(child) for child in tree.children if child.children])


def leaves_of(tree):
    return [path for path, node in tree.walk() if not node.children]


def draw_tree(axes, tree):
    leaves = leaves_of(tree)

    def place(path):
        return np.mean([at for at, leaf in enumerate(leaves) if leaf[: len(path)] == path]), -len(
            path
        )

    box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    for path, node in tree.walk():
        axes.plot(*zip(place(path), place(path[:-1]), strict=True), color="0.6", linewidth=1)
        colour = "0.15" if node.children else "tab:blue"
        axes.text(*place(path), node.label, ha="center", va="center", size=8, c=colour, bbox=box)
    axes.set_xlim(-0.7, len(leaves) - 0.3)
    axes.axis("off")


def draw(titled, path):
    widths = [max(2, len(leaves_of(tree))) + 0.4 for _, tree in titled]
    figure = Figure(figsize=(0.36 * sum(widths) + 0.5, 2.4), layout="constrained")
    panels = figure.subplots(1, len(titled), sharey=True, width_ratios=widths, squeeze=False)[0]
    for axes, (title, tree) in zip(panels, titled, strict=True):
        draw_tree(axes, tree)
        axes.set_title(title, fontsize=10)
    figure.savefig(path, dpi=110)


def main(folder):
    trees = treevec.read(Path(__file__).with_name("treebank.mrg"))
    draw(walk(trees, trees[4], trees[3]), folder / "walk.png")
    # Sixty sentences share few words, so the other two pictures are of their shapes.
    shapes = list(map(without_words, trees))
    space = treevec.TreeSpace().fit(shapes)
    draw(cluster_means(space, space.encode(shapes)), folder / "clusters.png")
    draw(samples(space, space.encode(shapes)), folder / "samples.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
