import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import treevec
from treevec import CompactCodec, Tree, TreevecError
from treevec.integrations.torch import Codebook, TreeHead, collate
from treevec.integrations.torch.expectation import expected_vectors
from treevec.networks.pointer.head import Choices
from treevec.networks.pointer.offers import Offers
from treevec.networks.pointer.routes import NEXT

CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)
[SAMPLE] = treevec.loads("(list (about a) (item a) (item b))")


@pytest.fixture(scope="module")
def codec():
    return CompactCodec(512).fit([SAMPLE])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def inputs(*rows, width=8):
    mask = torch.arange(max(map(len, rows))) < torch.tensor([len(row) for row in rows])[:, None]
    return torch.randn(*mask.shape, width), mask, rows


def test_each_pointer_s_outcomes_sum_to_one_and_padding_changes_nothing(codec):
    head = TreeHead(codec, 8).eval()
    hidden, mask, copies = inputs(["a", "b"], ["a", None, "c", "d", "b"])
    hidden[~mask] = torch.nan
    choices, offers = head._choices(hidden, mask, copies)
    torch.testing.assert_close(choices.place.sum(-1) + choices.stop, torch.ones_like(choices.stop))
    padded = offers.log_likelihood(choices, [SAMPLE] * 2)[0]
    alone = -head.loss(hidden[:1, :2], mask[:1, :2], copies[:1], [SAMPLE])
    on_the_left = hidden[:1].roll(3, 1), mask[:1].roll(3, 1), [[None] * 3 + copies[0]]
    torch.testing.assert_close(padded, alone)
    torch.testing.assert_close(-head.loss(*on_the_left, [SAMPLE]), alone)


def certain(labels, pointers):
    """Choices with one node for each label, and pointers as {(pointer, from): to}."""
    count = len(labels)
    place = torch.zeros(1, NEXT + 1, count, count)
    for (pointer, origin), target in pointers.items():
        place[0, pointer, origin, target] = 1
    copies, root, one = (
        [[(label,) for label in labels]],
        torch.eye(count)[:1],
        torch.ones(1, count, 1),
    )
    kind = torch.ones(1, NEXT + 1, count, 1)
    return Choices(0, root, one, 1 - place.sum(-1), place, kind), Offers([], copies, 1)


def likeliest(written):
    choices, offers = written
    return offers.likeliest(choices)


def test_the_mean_vector_of_certain_choices_is_the_tree_s_vector(codec):
    pointers = {(0, 0): 1, (1, 0): 2, (2, 0): 3, (NEXT, 3): 4, (0, 1): 2, (0, 3): 4}
    choices = certain(["list", "item", "a", "né", "new"], pointers)
    trees = treevec.loads("(list (item a) a (né new) new)")
    assert likeliest(choices) == trees
    found = expected_vectors(Codebook(codec), *choices, depth=2, most=5)
    np.testing.assert_allclose(found, codec.encode(trees), atol=1e-6)


def test_cycles_and_doubling_end():
    assert likeliest(certain("ab", {(0, 0): 1, (0, 1): 0})) == [Tree("a", [Tree("b")])]
    doubling = {(side, node): node + 1 for side in (0, 1) for node in range(60)}
    assert likeliest(certain("a" * 61, doubling))[0].size < 2000


def shopping(words):
    """A copied root, a part that no token anchors, and two nodes for each further word."""
    about = Tree("about", [Tree("a")])
    tree = Tree(words[0], [about, *(Tree("item", [Tree(word)]) for word in words[1:])])
    return [min(place, 3) for place in range(len(words))], words, tree


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_it_learns_to_write_wider_trees_of_new_words(device):
    data = [shopping(["buy", *"bcdefgh"[:size]]) for size in range(1, 8)]
    codec = CompactCodec(4096, decay=0.7, sibling=0.95).fit([tree for *_, tree in data])
    embed = torch.nn.Embedding(4, 16).to(device)
    head = TreeHead(codec, 16, labels=["about", "a", "item"]).to(device)
    optimizer = torch.optim.Adam([*embed.parameters(), *head.parameters()], 0.03)
    [batch] = DataLoader(data, batch_size=7, collate_fn=collate)
    for _ in range(80):
        optimizer.zero_grad()
        head.loss(embed(batch.tokens.to(device)), batch.mask, batch.copies, batch.trees).backward()
        optimizer.step()
    new = collate([shopping(["sell", *map(str, range(40))]), shopping(["rent", "猫"])])
    arguments = embed(new.tokens.to(device)), new.mask, new.copies
    results = head.eval().predict(*arguments)
    assert [result.tree for result in results] == new.trees
    assert results[1].confidence > 0.9
    np.testing.assert_allclose(head(*arguments).cpu(), codec.encode(new.trees), atol=1e-6)


def test_it_learns_from_the_squared_error_of_its_vector_too(codec):
    head = TreeHead(codec, 8, labels=["item"], mean_depth=2, mean_children=2, free_nodes=0)
    tree, arguments = Tree("item", [Tree("b"), Tree("a")]), inputs(["a", "b"])
    optimizer = torch.optim.Adam(head.parameters(), 0.05)
    for _ in range(60):
        optimizer.zero_grad()
        (head(*arguments) - torch.from_numpy(codec.encode(tree))).square().sum().backward()
        optimizer.step()
    assert head.predict(*arguments)[0].tree == tree


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_autocast(codec, device):
    head = TreeHead(Codebook(codec, learn=True), 8).to(device)
    hidden, mask, copies = inputs(["a", "b"])
    hidden = hidden.to(device)
    exact = head(hidden, mask, copies), head.loss(hidden, mask, copies, [SAMPLE])
    with torch.autocast(device, torch.bfloat16):
        half = hidden.bfloat16()
        vectors, loss = head(half, mask, copies), head.loss(half, mask, copies, [SAMPLE])
        assert len(head.predict(half, mask, copies)) == 1
    (vectors.sum() + loss).backward()
    torch.testing.assert_close((vectors, loss), exact, atol=0.02, rtol=0.02)
    assert all(weights.grad.isfinite().all() for weights in head.parameters())


@pytest.mark.parametrize("states", [torch.half, torch.bfloat16, torch.double])
@pytest.mark.parametrize("converted", [False, True])
def test_other_precisions_outside_autocast(codec, states, converted):
    head, (hidden, mask, copies) = TreeHead(codec, 8), inputs(["a", "b"])
    exact = head(hidden, mask, copies), head.loss(hidden, mask, copies, [SAMPLE])
    head, hidden = head.to(states) if converted else head, hidden.to(states)
    found = head(hidden, mask, copies), head.loss(hidden, mask, copies, [SAMPLE])
    torch.testing.assert_close(found, exact, atol=0.03, rtol=0.03, check_dtype=False)
    assert head.eval()(hidden, mask, copies).shape == (1, codec.dim)
    assert len(head.predict(hidden, mask, copies)) == 1


@pytest.mark.parametrize("call", ["forward", "predict"])
@pytest.mark.parametrize("training", [False, True])
def test_nan_is_an_error(codec, call, training):
    hidden, mask, copies = inputs(["a"], ["a", "b"])
    hidden[1, 1, 0] = torch.nan
    with pytest.raises(TreevecError, match=r"source 1: .*NaN"):
        getattr(TreeHead(codec, 8).train(training), call)(hidden, mask, copies)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda h: h(*inputs(["a"], width=9)), r"\(1, 1, 9\).*tokens, 8"),
        (lambda h: h(*inputs(["a", "b"])[:2], [["a"]]), "source 0: its mask marks 2"),
        (lambda h: h(torch.zeros(1, 1, 8), torch.zeros(1, 1), [["a"]]), "marks 0 of 1"),
        (lambda h: h(*inputs([("a", "b")])), "copies_per_token is 1"),
        (lambda h: h(*inputs([7])), "offers 7"),
        (lambda h: h.loss(*inputs(["a"]), []), "0 trees for 1 sources"),
        (lambda h: h.loss(*inputs(["a"]), [Tree("z")]), "tree 0: the head cannot write 'z'"),
        (lambda h: TreeHead(h.codebook, 8, mean_children=33), "at most 32"),
        (lambda h: collate([([1, 2], ["a"], SAMPLE)]), "example 0"),
    ],
)
def test_mistakes(codec, mistake, message):
    with pytest.raises(TreevecError, match=message):
        mistake(TreeHead(codec, 8))
