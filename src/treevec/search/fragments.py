"""Vectors for similarity: a tree's small fragments, wherever they sit."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treevec._plumbing import storage
from treevec._plumbing.atomic import FilePath
from treevec._plumbing.cores import native_module
from treevec._plumbing.forest import Forest
from treevec._plumbing.parallel import batches, map_in_threads
from treevec._plumbing.storage import Storable, Stored
from treevec.errors import ItemError, TreevecError, quoted, whole_number
from treevec.search import counting, ignoring
from treevec.search.counting import Counted, KeyedForest
from treevec.search.vocabulary import Vocabulary, rarity
from treevec.tree import Tree, each_tree, with_place

KIND = "fragment-embedding"
WEIGHTS = ("idf", "edits")
TREES_PER_CHUNK = 128


class FragmentEmbedding(Storable):
    """Vectors that lie close when trees share labels, parent-child edges and sibling pairs.

    >>> trees = treevec.loads("(S (N dogs) (V bark)) (Q so (S (N dogs) (V bark))) (PP in (N May))")
    >>> plain, wrapped, other = FragmentEmbedding(dim=256).fit(trees).encode(trees)
    >>> bool(plain @ wrapped > 5 * abs(plain @ other))
    True

    These vectors do not decode: they forget where each fragment sat. Any label will do, seen or
    not, since fragments are hashed.

    Args:
        dim: The width of the vectors.
        seed: Chooses the hash.
        weights: None counts all fragments alike, and needs no `fit`. "idf" weighs each by its
            rarity among the trees given to `fit`, and also counts whole sub-trees: it suits
            finding copies. "edits", which needs `fit` too, makes the Euclidean distance follow
            tree edit distance.
        ignore: What should not count: "leaves" or, in code, any of "names", "literals" and
            "docstrings", which include comments.
    """

    def __init__(
        self,
        dim: int = 256,
        seed: int = 0,
        *,
        weights: str | None = None,
        ignore: str | Iterable[str] | None = (),
    ) -> None:
        self._dim, self._seed = whole_number("dim", dim, 1), whole_number("seed", seed, 0)
        if weights not in (None, *WEIGHTS):
            raise TreevecError(f"there are no weights {weights!r}: choose {' or '.join(WEIGHTS)}")
        self._weights, self._ignore = weights, ignoring.checked_kinds(ignore)
        self._vocabulary: Vocabulary | None = None

    @property
    def dim(self) -> int:
        """The width of the vectors."""
        return self._dim

    def fit(self, trees: Iterable[Tree]) -> Self:
        """Learn how common each fragment is, if there are `weights`, and return the embedding.

        >>> trees = [Tree("the"), Tree("the"), Tree("the"), Tree("yak")]
        >>> vectors = FragmentEmbedding(weights="idf").fit(trees).encode(trees)
        >>> np.linalg.norm(vectors, axis=1).round(1)
        array([1.2, 1.2, 1.2, 1.9], dtype=float32)

        Args:
            trees: Those to be searched, or a sample of them. They are read once.

        Raises:
            TreevecError: If there are no trees, or `ignore` is for code and a tree is not code.
        """
        if self._weights is not None:
            counted = map(self._counted, self._chunks(trees))
            vocabulary = Vocabulary.of(counted, self._dim, self._weights == "idf")
            if not vocabulary.trees:
                raise TreevecError("there are no trees to fit on: give at least one")
            self._vocabulary = vocabulary
        return self

    def encode(self, trees: Iterable[Tree], *, threads: int | None = None) -> NDArray[np.float32]:
        """A float32 row for each tree, which depends on the embedding and that tree alone.

        >>> one, other = FragmentEmbedding(ignore="leaves").encode(treevec.loads("(NP a) (NP b)"))
        >>> bool((one == other).all())
        True

        Args:
            trees: With any labels.
            threads: How many to use; by default, all cores.

        Raises:
            TreevecError: If `weights` still need `fit`, or `ignore` is for code and a tree is not.
        """
        self._require_fit()
        parts = map_in_threads(self._encode, self._chunks(trees), threads)
        return np.concatenate([np.empty((0, self._dim), np.float32), *parts])

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """The embedding in a file that `save` wrote.

        >>> FragmentEmbedding(ignore="leaves").save(folder / "trees.embedding")
        >>> FragmentEmbedding.load(folder / "trees.embedding")
        FragmentEmbedding(dim=256, seed=0, ignore=('leaves',))

        Args:
            path: The file.
        """
        return cls._from_stored(storage.read_stored(path), path)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._weights and self._vocabulary is None:
            return type(self)._restored, ({"dim": self._dim, "seed": self._seed} | self._choices(),)
        return storage.as_pickle(self._as_stored())

    def _as_stored(self) -> Stored:
        parameters = {"dim": self._dim} | self._stored()
        return Stored(KIND, parameters, storage.digest(parameters, {}), {})

    @classmethod
    def _from_stored(cls, stored: Stored, name: FilePath) -> Self:
        remedy = "give the file that FragmentEmbedding.save wrote"
        storage.require_kind(name, stored.kind, KIND, "an embedding", remedy)
        return cls._restored(stored.parameters)

    def __repr__(self) -> str:
        chosen = "".join(f", {name}={value!r}" for name, value in self._choices().items())
        return f"FragmentEmbedding(dim={self._dim}, seed={self._seed}{chosen})"

    def _choices(self) -> dict[str, Any]:
        choices = {"weights": self._weights, "ignore": self._ignore}
        return {name: value for name, value in choices.items() if value}

    def _stored(self) -> dict[str, Any]:
        """Its choices and what it learned, as JSON; empty for the default."""
        self._require_fit()
        if not (self._seed or self._choices()):
            return {}
        learned = {"vocabulary": self._vocabulary.stored()} if self._vocabulary else {}
        return {"dim": self._dim, "seed": self._seed} | self._choices() | learned

    @classmethod
    def _restored(cls, stored: dict[str, Any]) -> Self:
        embedding = cls(**{name: value for name, value in stored.items() if name != "vocabulary"})
        if "vocabulary" in stored:
            embedding._vocabulary = Vocabulary.restored(stored["vocabulary"])
        return embedding

    def _require_fit(self) -> None:
        if self._weights is not None and self._vocabulary is None:
            raise TreevecError(f"weights={self._weights!r} are learned: call fit(trees) first")

    def _chunks(self, trees: Iterable[Tree]) -> Iterator[list[Tree]]:
        return batches(self._suitable(trees), TREES_PER_CHUNK)

    def _suitable(self, trees: Iterable[Tree]) -> Iterator[Tree]:
        for_code = [kind for kind in self._ignore if kind in ignoring.CODE_KINDS]
        for index, tree in enumerate(each_tree(trees)):
            if for_code and not ignoring.is_code(tree):
                problem = f"only code has {for_code[0]} to ignore, and the root here is "
                problem += f"{quoted(tree.label)}: read it as python or code, or ignore leaves"
                raise ItemError("tree", index, with_place(tree, problem))
            yield tree

    def _counted(self, trees: list[Tree]) -> Counted:
        forest = KeyedForest([ignoring.without(tree, self._ignore) for tree in trees], self._seed)
        return forest.counted(counting.FRAGMENTS_BY_WEIGHTS[self._weights](forest))

    def _encode(self, trees: list[Tree]) -> NDArray[np.float32]:
        if self._weights is None and (core := native_module()):
            layouts = [ignoring.without(tree, self._ignore) for tree in trees]
            forest = Forest.of([arities for _, arities in layouts])
            keys = counting.label_keys(self._seed).of(labels for labels, _ in layouts)
            vectors = np.empty((len(trees), self._dim), np.float32)
            core.plain_fragment_vectors(keys, forest.arities, forest.starts, vectors)
            return vectors
        return self._encode_in_numpy(trees)

    def _encode_in_numpy(self, trees: list[Tree]) -> NDArray[np.float32]:
        """For any weights. Without weights it is the twin of native/fragments.h."""
        counted, own = self._counted(trees), None
        # Square roots keep the commonest labels from drowning the rest.
        amounts = np.sqrt(counted.amounts / counting.CELLS_PER_FRAGMENT)
        if self._vocabulary is not None:
            own = known, values = self._vocabulary.find(counted.keys)
            if self._weights == "idf":
                counts, own = np.ones(len(amounts)), None
                counts[known] = values
                amounts *= rarity(counts, self._vocabulary.trees)
        return counting.summed(counted, amounts, self._dim, own)
