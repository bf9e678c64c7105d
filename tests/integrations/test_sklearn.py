import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from treevec import FragmentEmbedding, TPRCodec, Tree, TreeSpace, TreevecError
from treevec.integrations.sklearn import TreeVectorizer

# The two classes have the same labels, in another order.
TREES = [
    Tree("S", [Tree(f"w{n}"), Tree("X", map(Tree, "ab" if n % 2 else "ba"))]) for n in range(40)
]
CLASSES = np.arange(40) % 2


def test_the_default_is_a_tree_space():
    vectorizer = TreeVectorizer()
    vectors = vectorizer.fit_transform(iter(TREES))
    np.testing.assert_array_equal(vectors, TreeSpace().fit(TREES).encode(TREES))
    assert vectorizer.inverse_transform(vectors) == TREES


def test_a_codec_is_copied_and_survives_cloning_and_pickling():
    codec = TPRCodec(40, 40)
    vectorizer = clone(TreeVectorizer(codec))
    with pytest.raises(NotFittedError):
        vectorizer.transform(TREES)
    vectors = vectorizer.fit_transform(np.array(TREES))
    assert pickle.loads(pickle.dumps(vectorizer)).inverse_transform(vectors) == TREES
    TreeVectorizer(codec).fit(TREES)
    with pytest.raises(TreevecError, match="not fitted"):
        codec.encode(TREES)


def test_a_tree_that_would_be_lost_needs_lossy():
    large = [Tree("S", TREES * 9)]
    with pytest.raises(TreevecError, match=r"tree 0 would not come back.*lossy=True"):
        TreeVectorizer().fit(TREES).transform(large)
    assert TreeVectorizer(lossy=True).fit(TREES).transform(large).shape == (1, 1024)


def test_fragments_have_feature_names_and_no_inverse():
    vectorizer = TreeVectorizer("fragments", dim=2, seed=5).fit(TREES)
    assert vectorizer.get_feature_names_out().tolist() == ["treevectorizer0", "treevectorizer1"]
    vectors = vectorizer.transform(TREES)
    np.testing.assert_array_equal(vectors, FragmentEmbedding(2, 5).encode(TREES))
    with pytest.raises(TreevecError, match="do not decode"):
        vectorizer.inverse_transform(vectors)


def test_a_parallel_grid_search_picks_the_width_that_works():
    pipeline = make_pipeline(TreeVectorizer("fragments"), LogisticRegression())
    grid = GridSearchCV(pipeline, {"treevectorizer__dim": [1, 256]}, cv=2, n_jobs=2)
    grid.fit(TREES, CLASSES)
    assert (grid.best_params_, grid.best_score_) == ({"treevectorizer__dim": 256}, 1)


@pytest.mark.parametrize(
    ("vectorizer", "message"),
    [
        (TreeVectorizer("bag"), "one of .*fragments"),
        (TreeVectorizer("tpr", dim=8), "TPRCodec takes no dim"),
        (TreeVectorizer(FragmentEmbedding(), dim=8), "set it on the codec itself"),
    ],
)
def test_mistakes_are_named(vectorizer, message):
    with pytest.raises(TreevecError, match=message):
        vectorizer.fit(TREES)


def test_pandas_output_keeps_each_row_with_its_index():
    trees = [Tree(word) for word in "abc"]
    frame = pd.DataFrame({"tree": trees, "n": [1, 2, 3]}, index=[2, 0, 1])
    vectorizer = TreeVectorizer("fragments", dim=8).set_output(transform="pandas")
    rows = vectorizer.fit_transform(frame["tree"])
    assert list(rows.index) == [2, 0, 1]
    assert rows.equals(vectorizer.transform(frame[["tree"]]))
    both = ColumnTransformer([("t", vectorizer, "tree")], remainder="passthrough")
    joined = both.set_output(transform="pandas").fit_transform(frame)
    assert (joined.to_numpy()[:, :8] == rows.to_numpy()).all()


@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_the_output_checks_of_scikit_learn(check, monkeypatch):
    """They pass matrices of numbers, so each row is made a tree on its way in."""

    def as_trees(X):
        is_table = hasattr(X, "shape")
        return [Tree(str(row)) for row in pd.DataFrame(X).to_numpy()] if is_table else X

    def tags(self, own=TreeVectorizer.__sklearn_tags__):
        inputs = (found := own(self)).input_tags
        inputs.one_d_array, inputs.two_d_array = False, True  # or the checks do nothing
        return found

    monkeypatch.setattr("treevec.integrations.sklearn._trees", as_trees)
    monkeypatch.setattr(TreeVectorizer, "__sklearn_tags__", tags)
    getattr(estimator_checks, check)("TreeVectorizer", TreeVectorizer("fragments", dim=8))
