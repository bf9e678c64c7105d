import json
from dataclasses import replace

import pytest
import torch
from tiny_encoders import MODELS, SIZES, tiny_encoder, transformers

import treevec
from treevec import TreevecError
from treevec._plumbing.storage import pack_labels, read_stored, unpack_labels, write_stored
from treevec.learning import Transducer
from treevec.networks import reading
from treevec.networks.pretrained import Pretrained
from treevec.networks.reading import Features
from treevec.networks.words import Words

PAIR = ["dogs bark"], treevec.loads("bark(dogs)")


@pytest.fixture
def bert(tmp_path):
    return tiny_encoder(tmp_path / "bert")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("kind", MODELS)
def test_each_kind_trains_and_is_stored_without_what_it_does_not_use(kind, tmp_path):
    folder = tiny_encoder(tmp_path / "encoder", kind)
    transducer = Transducer(folder, steps=2, device="cpu").fit(*PAIR)
    transducer.save(tmp_path / "model")
    folder.rename(tmp_path / "gone")
    sources = ["dogs bark", "dogs " * 19 + "\u200b \ud800"]  # too long; no tokens; a surrogate
    loaded = Transducer.load(tmp_path / "model", device="cpu")
    assert loaded.predict(sources) == transducer.predict(sources)
    stored = read_stored(tmp_path / "model")
    own = {name: value for name, value in stored.tensors.items() if ".pretrained." in name}
    assert sum(len(value) == 9 and value.ndim == 2 for value in own.values()) == 1
    assert not [
        name for name in own if "pooler" in name or "encoder_attn" in name or "EncDec" in name
    ]
    assert str(tmp_path).encode() not in (tmp_path / "model").read_bytes()


def test_long_sources_are_read_in_small_batches_of_windows(bert, monkeypatch):
    encoder, sources = Pretrained.named(bert), [Words.split("dogs " * n) for n in (29, 1)]
    reader = reading.Reader(Features.of(sources), encoder.tokenizer)
    inputs = [reader.prepare(source) for source in sources]
    at_once = encoder(inputs, 30)
    assert at_once.any(-1).sum(1).tolist() == [29, 1]

    monkeypatch.setattr(reading, "TOKENS_AT_ONCE", 12)
    assert max(rows.size for rows, _, _ in reading.token_batches(inputs, 30)) == 12
    torch.testing.assert_close(encoder(inputs, 30), at_once)
    graphs = {"words": lambda *given: given[-1]}
    graphs["tokens"] = lambda rows: [encoder.token_states(torch.tensor(rows)).numpy(force=True)]
    torch.testing.assert_close(torch.tensor(reader.read(inputs, graphs)), at_once[:, :29])


def test_dropout_drops_its_share_and_keeps_the_mean(bert):
    dropped = Pretrained.named(bert).train().model.embeddings.dropout(torch.ones(100, 999))
    assert ((dropped == 0).float().mean(), dropped.mean()) == pytest.approx((0.1, 1), abs=0.01)


def test_no_kernel_is_asked_of_the_hub(bert, monkeypatch):
    asked = []
    monkeypatch.setattr(
        transformers.PreTrainedModel, "set_use_kernels", lambda _, use, *rest: asked.append(use)
    )
    Pretrained.named(bert)
    assert asked == [False]


def test_a_folder_without_a_tokenizer_is_refused(bert):
    for path in bert.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(TreevecError, match="it has no tokenizer"):
        Pretrained.named(bert)


def test_an_added_token_that_the_model_lacks_is_read_as_text(bert):
    tokenizer = transformers.AutoTokenizer.from_pretrained(bert)
    tokenizer.add_tokens(["<mask>"], special_tokens=True)
    tokenizer.save_pretrained(bert)
    assert len(Transducer(bert, steps=1).fit(*PAIR).predict(["dogs <mask>"])) == 1


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("is_fast", [True, False])
def test_bfloat16_is_only_for_training_where_it_is_fast(kind, is_fast, tmp_path, monkeypatch):
    encoder, tokens = (
        Pretrained.named(tiny_encoder(tmp_path, kind)),
        torch.tensor([[5, 6, 7], [8, -1, -1]]),
    )
    exact = encoder.token_states(tokens)
    capabilities = {"avx512_bf16": is_fast}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities, raising=False)
    encoder.train_in_bfloat16_if_fast()
    assert torch.equal(encoder.token_states(tokens), exact)

    encoder.training = True  # and not its layers, whose dropout would change the states too
    states = encoder.token_states(tokens)
    states.sum().backward()
    assert torch.equal(states, exact) != (is_fast and kind != "deberta")
    assert torch.allclose(states, exact, atol=0.05)


@pytest.mark.parametrize("tune", [True, False])
def test_it_is_fine_tuned_unless_told_not_to_be(bert, tune):
    before = Pretrained.named(bert).state_dict()
    after = Transducer(bert, tune=tune, steps=2, device="cpu").fit(*PAIR)._model.pretrained
    assert any(not torch.equal(before[k], v) for k, v in after.state_dict().items()) == tune


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"model_type": "mine", "auto_map": {"AutoModel": "code.Model"}},
            "needs code from the hub",
        ),
        ({"model_type": "rwkv"}, "needs code from the hub"),
        ({"model_type": None}, "names a model_type"),
        ({"num_hidden_layers": 3}, "which its checkpoint lacks"),
        ({"quantization_config": {"quant_method": "fp8"}}, "quantised"),
        ({"hidden_size": 16}, "cannot load the encoder"),
        ({"hidden_size": "wide"}, "cannot load the encoder"),
        ({"hidden_act": "magic"}, "cannot load the encoder"),
    ],
)
def test_an_edited_configuration_is_explained(bert, changes, message):
    edit_config(bert, **changes)
    with pytest.raises(TreevecError, match=message):
        Transducer(bert).fit(*PAIR)


def test_a_model_of_pictures_and_text_is_refused(tmp_path):
    transformers.CLIPConfig(text_config=SIZES, vision_config=SIZES).save_pretrained(tmp_path)
    with pytest.raises(TreevecError, match="'clip' does not read text alone"):
        Transducer(tmp_path).fit(*PAIR)


def test_one_nan_weight_is_refused_before_training(tmp_path):
    def spoil(model):
        model.embeddings.word_embeddings.weight.data[8, 0] = torch.nan

    with pytest.raises(TreevecError, match=r"word_embeddings\.weight hold NaN"):
        Transducer(tiny_encoder(tmp_path, change=spoil)).fit(*PAIR)


def test_a_folder_s_own_code_is_never_run(bert):
    (bert / "code.py").write_text("raise SystemExit('it ran')")
    edit_config(bert, auto_map={"AutoModel": "code.Model", "AutoConfig": "code.Config"})
    assert type(Pretrained.named(bert).model) is transformers.BertModel


@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation"])
def test_a_stored_configuration_cannot_name_a_kernel(bert, tmp_path, monkeypatch, key):
    Transducer(bert, steps=1, device="cpu").fit(*PAIR).save(tmp_path / "model")
    stored = read_stored(tmp_path / "model")
    config, tokenizer = unpack_labels("pretrained", stored.tensors)
    config = json.dumps(json.loads(config) | {key: "someone/kernel"})
    tensors = stored.tensors | pack_labels("pretrained", [config, tokenizer])
    write_stored(tmp_path / "model", replace(stored, tensors=tensors))
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("it used the network"))
    loaded = Transducer.load(tmp_path / "model", device="cpu")
    assert loaded._model.pretrained.model.config._attn_implementation == "eager"
