"""Put a TreeHead on a Hugging Face encoder, train both, and get each sentence's tree as a vector.

    python examples/head_on_transformer.py [NAME]

NAME is a model on the hub, or its folder. It needs the transformers extra.
"""

import sys
from itertools import pairwise, product

import torch
import transformers

import treevec
from treevec.integrations.torch import TreeHead

ACTIONS = {"switch on": "on", "turn on": "on", "switch off": "off", "turn off": "off"}
ROOMS = ["kitchen", "hall", "garden", "office", "bedroom", "garage"]
THINGS = ["lamp", "fan", "heater", "radio"]


def pair(action, room, thing):
    words = f"{action} the {room} {thing}".split()
    return words, treevec.loads(f"({ACTIONS[action]} (room {room}) (device {thing}))")[0]


def head_inputs(tokenizer, encoder, sentences):
    """The states, the mask, and for each token its word if it is that word's first piece."""
    tokens = tokenizer(sentences, is_split_into_words=True, padding=True, return_tensors="pt")
    copies = [
        [
            None if word in (None, before) else words[word]
            for before, word in pairwise([None, *tokens.word_ids(row)])
        ]
        for row, words in enumerate(sentences)
    ]
    return encoder(**tokens).last_hidden_state, tokens.attention_mask, copies


def main(name="sentence-transformers/all-MiniLM-L6-v2"):
    torch.manual_seed(0)
    pairs = [pair(*each) for each in product(ACTIONS, ROOMS, THINGS)]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    encoder = transformers.AutoModel.from_pretrained(name).train()
    codec = treevec.CompactCodec(256).fit([tree for _, tree in pairs])
    head = TreeHead(codec, encoder.config.hidden_size, labels=["on", "off", "room", "device"])

    optimizer = torch.optim.AdamW(
        [{"params": encoder.parameters(), "lr": 1e-4}, {"params": head.parameters(), "lr": 3e-3}]
    )
    for _ in range(60):
        sentences, trees = zip(*(pairs[i] for i in torch.randint(len(pairs), [8])), strict=True)
        optimizer.zero_grad()
        head.loss(*head_inputs(tokenizer, encoder, list(sentences)), trees).backward()
        optimizer.step()

    new = [["turn", "off", "the", "attic", "projector"], ["switch", "on", "the", "porch", "light"]]
    with torch.no_grad():
        vectors = head.eval()(*head_inputs(tokenizer, encoder.eval(), new))
    trees = [result.tree for result in codec.decode(vectors)]
    print(f"{len(vectors)} vectors of {codec.dim} dimensions, which decode to:")
    print(treevec.dumps(trees), end="")
    return trees


if __name__ == "__main__":
    main(*sys.argv[1:])
