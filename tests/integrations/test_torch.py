import subprocess
import sys

import numpy as np
import pytest
import torch
from strategies import chain, fan
from torch.autograd import gradcheck
from torch.func import functional_call
from torch.utils.data import DataLoader

import treevec
from treevec import CompactCodec, Tree, TreevecError
from treevec.integrations.torch import Child, Codebook, Compose, Encode, LabelScores

TREES = treevec.loads("(S (NP dogs) (VP bark)) (S (NP red cats) (VP see (NP dogs)))")
ODD_TREES = [Tree("new", [Tree("é" * 40)]), fan(70), chain(300), Tree("")]
CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


@pytest.fixture(scope="module")
def codec():
    return CompactCodec(259).fit(TREES)


def assert_close(tensor, array):
    np.testing.assert_allclose(tensor.detach().cpu(), array, atol=1e-5)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("learn", [False, True])
def test_modules_equal_numpy(codec, device, learn):
    book, vectors = (
        Codebook(codec, learn=learn).to(device),
        codec.encode(TREES + ODD_TREES, lossy=True),
    )
    tensors = Encode(book, lossy=True)(TREES + ODD_TREES)
    assert tensors.device.type == device
    assert_close(tensors, vectors)
    for tree, vector in zip(TREES + ODD_TREES, vectors, strict=True):
        children = Encode(book, lossy=True)(tree.children).expand(3, -1, -1)
        assert_close(Compose(book)(tree.label, children), [vector] * 3)
    assert_close(Child(book)(tensors, 1), [codec.child(v, 1, linear=True) for v in vectors])
    scores = LabelScores(book)
    best = [scores.labels[index] for index in scores(tensors, (1, 0)).argmax(-1)]
    assert best == [codec.label_at(vector, (1, 0), linear=True) for vector in vectors]
    assert best[:2] == ["bark", "see"]


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        (Encode, lambda vectors: ([*TREES, Tree("é")],)),
        (Compose, lambda vectors: ("NP", vectors)),
        (Child, lambda vectors: (vectors, 1)),
        (LabelScores, lambda vectors: (vectors, (0, 1))),
    ],
)
def test_gradients(module, arguments):
    layer = module(Codebook(CompactCodec(64).fit(TREES), learn=True)).double()
    [(name, fillers)] = layer.named_parameters()
    torch.manual_seed(0)
    inputs = (
        fillers.detach().requires_grad_(),
        torch.randn(2, 64, dtype=torch.double, requires_grad=True),
    )
    assert gradcheck(
        lambda f, v: functional_call(layer, {name: f}, arguments(v)), inputs, fast_mode=True
    )


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_a_tree_is_its_filler_plus_its_bound_children(codec, device):
    book = Codebook(codec).to(device)
    for tree in TREES + ODD_TREES:
        bound = map(book.bind, Encode(book, lossy=True)(tree.children), range(len(tree.children)))
        assert_close(
            sum(bound, book.filler(tree.label, len(tree.children))),
            codec.encode(tree, lossy=True)[0],
        )
    vectors = Encode(book)(TREES).expand(3, 4, -1, -1)
    for index in (0, 31, 70):
        assert_close(book.unbind(book.bind(vectors, index), index), vectors.cpu())


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("learn", [False, True])
def test_clean_children_are_true_going_forward_and_linear_going_back(codec, device, learn):
    book = Codebook(codec, learn=learn).to(device)
    child, encode = Child(book, clean=True), Encode(book)
    torch.manual_seed(0)
    for _ in range(2):  # the decoder must follow the fillers as they change
        book._fillers.data += 0.5 * torch.randn_like(book._fillers)
        parents = encode(TREES).detach()[None].requires_grad_()
        found = child(child(parents, 1), 0)
        assert_close(found[0], encode([Tree("bark"), Tree("see")]).detach().cpu())
        linear, weights = book.unbind(book.unbind(parents, 1), 0), torch.randn_like(found)
        gradients = [torch.autograd.grad(x, parents, weights)[0].cpu() for x in (found, linear)]
        assert_close(*gradients)


def test_a_clean_child_that_is_not_there_is_zeros(codec):
    child = Child(codec, clean=True)
    objects = child(child(Encode(codec)(TREES), 1), 1)
    assert child(objects, 0).any(-1).tolist() == objects.any(-1).tolist() == [False, True]


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_autocast_keeps_full_precision(codec, device):
    book = Codebook(codec, learn=True).to(device)
    half = Encode(book)(TREES).detach().bfloat16()

    def outputs(vectors):
        linear, clean = Child(book)(vectors, 0), Child(book, clean=True)(vectors, 0)
        composed, scores = Compose(book)("S", vectors), LabelScores(book)(vectors, (0,))
        return Encode(book)(TREES), linear, clean, composed, scores

    expected = outputs(half.float())
    with torch.autocast(device, torch.bfloat16):
        torch.testing.assert_close(outputs(half), expected)


@pytest.mark.filterwarnings("ignore:.*(worker processes|fork)")
def test_a_data_loader_with_workers_gives_batches_of_trees(codec):
    [(trees, targets)] = DataLoader([(tree, 1.0) for tree in TREES], batch_size=2, num_workers=1)
    assert_close(Encode(codec)(trees), codec.encode(TREES))
    assert targets.tolist() == [1, 1]
    [vectors] = DataLoader(TREES, batch_size=2, num_workers=1, collate_fn=Encode(codec))
    assert_close(vectors, codec.encode(TREES))


def test_weights_load_only_onto_their_own_codec(codec):
    trained = Encode(Codebook(codec, learn=True))
    trained.codebook._fillers.data[-1] += 1
    weights = trained.state_dict()
    for base in codec, trained.codebook.to_codec():
        fresh = Encode(base)
        fresh.load_state_dict(weights)
        assert_close(fresh(TREES), trained(TREES).detach())
    with pytest.raises(RuntimeError, match="_identity"):
        Encode(codec).load_state_dict({"codebook._fillers": weights["codebook._fillers"]})
    renamed = treevec.loads(treevec.dumps(TREES).replace("red", "rod"))
    for other in CompactCodec(259, seed=1).fit(TREES), CompactCodec(259).fit(renamed):
        with pytest.raises(TreevecError, match="codec with other labels"):
            Encode(other).load_state_dict(weights)


def test_learned_fillers_make_a_codec_that_saves_and_decodes(codec, tmp_path):
    book, before = Codebook(codec, learn=True), codec.encode(TREES)
    optimizer, distances = torch.optim.Adam(book.parameters(), 0.05), []
    for _ in range(10):
        distance = torch.dist(*Encode(book)([Tree("dogs"), Tree("cats")]))
        optimizer.zero_grad()
        distance.backward()
        optimizer.step()
        distances.append(distance.item())
    assert distances[-1] < distances[0] / 1.5
    book.requires_grad_(False)  # as for inference
    book.to_codec().save(tmp_path / "learned")
    learned = treevec.load(tmp_path / "learned")
    assert learned.fingerprint != codec.fingerprint
    assert [(r.tree, r.exact) for r in learned.decode(Encode(book)(TREES))] == [
        (t, True) for t in TREES
    ]
    np.testing.assert_array_equal(codec.encode(TREES), before)


@pytest.mark.parametrize("width", [8, 300])
def test_word_vectors_keep_their_angles(codec, width):
    dogs, offset, bark = np.random.default_rng(0).normal(size=(3, width))
    words = {"dogs": dogs, "cats": dogs + offset / 3, "bark": bark, "unfitted": -dogs}
    started = Codebook(codec, word_vectors=words).to_codec()
    leaves = started.encode([Tree(word) for word in ("dogs", "cats", "bark")])
    units = np.array([vector / np.linalg.norm(vector) for vector in list(words.values())[:3]])
    np.testing.assert_allclose(leaves @ leaves.T, units @ units.T, atol=1e-5)
    assert [result.tree for result in started.decode(started.encode(TREES))] == TREES


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_decode_takes_tensors(codec, dtype):
    tensors = torch.from_numpy(codec.encode(TREES)).to(dtype).requires_grad_()
    assert [result.tree for result in codec.decode(tensors)] == TREES


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda c: Child(c)(torch.zeros(2, 100), 0), r"\(2, 100\).*259"),
        (lambda c: Child(c)(torch.zeros(259).double(), 0), "float64.*float32"),
        (lambda c: Child(c)(torch.zeros(259, device="meta"), 0), "meta.*cpu"),
        (lambda c: Child(c)(np.zeros(259), 0), "Tensor, not ndarray"),
        (lambda c: Compose(c)("S", torch.zeros(259)), r"\(259,\).*children, 259"),
        (lambda c: Encode(treevec.TPRCodec()), "CompactCodec, not a TPRCodec"),
        (lambda c: Codebook(c, word_vectors={"x": [1] * 8}), "none of the codec's labels"),
        (lambda c: Codebook(c, word_vectors={"dogs": [1] * 3}), r"\(3,\).*8"),
        (
            lambda c: Codebook(
                c, word_vectors=dict.fromkeys(["dogs", "cats"], np.ones(8))
            ).to_codec(),
            "apart",
        ),
    ],
)
def test_mistakes_give_both_values(codec, mistake, message):
    with pytest.raises(TreevecError, match=message):
        mistake(codec)


def test_without_torch_one_line_says_how_to_install_it():
    code = "import sys; sys.modules['torch'] = None; import treevec.integrations.torch"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert 'torch is not installed: run pip install ".[torch]"' in error.splitlines()[-1]


@pytest.mark.parametrize("learn", [False, True])
def test_a_tree_that_would_not_come_back_is_refused_unless_lossy(codec, learn):
    book, large = Codebook(codec, learn=learn), [Tree("long " * 300)]
    with pytest.raises(TreevecError, match="would not come back"):
        Encode(book)(large)
    assert Encode(book, lossy=True)(large).shape == (1, codec.dim)
