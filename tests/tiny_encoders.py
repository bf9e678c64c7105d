"""Small Hugging Face models with random weights, saved to a folder as a user's would be."""

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "dog", "##s", "bark", "the"]
SIZES = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 1}
T5 = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 1}
BART = {"d_model": 8, "encoder_layers": 1, "decoder_layers": 1, "max_position_embeddings": 16}
BART |= {"encoder_attention_heads": 1, "decoder_attention_heads": 1}
MODELS = {
    "bert": ("BertModel", SIZES | {"intermediate_size": 8, "max_position_embeddings": 8}),
    "deberta": ("DebertaModel", SIZES | {"intermediate_size": 8}),
    "squeezebert": ("SqueezeBertModel", SIZES | {"intermediate_size": 8, "embedding_size": 8}),
    "t5": ("T5ForConditionalGeneration", T5),
    "t5-encoder": ("T5EncoderModel", T5),
    "bart": ("BartModel", BART | {"encoder_ffn_dim": 8, "decoder_ffn_dim": 8}),
    "xlnet": ("XLNetModel", {"d_model": 8, "n_layer": 1, "n_head": 1, "d_inner": 8, "d_head": 8}),
    "opt-projected": ("OPTModel", SIZES | {"ffn_dim": 8, "word_embed_proj_dim": 4}),
}


def tiny_encoder(folder, kind="bert", change=lambda model: None):
    name, settings = MODELS[kind]
    model_class = getattr(transformers, name)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = model_class(model_class.config_class(vocab_size=len(PIECES), **settings))
    change(model)
    model.save_pretrained(folder)
    vocabulary = {piece: number for number, piece in enumerate(PIECES)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder
