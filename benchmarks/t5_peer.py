"""t5-small, fine-tuned to write trees as text: the usual first choice for pairs."""

import random
import re
import time

import torch
import transformers

BATCH, RATE = 16, 1e-3


def as_text(tree):
    """A tree in few of T5's tokens: no quotes or braces, and inner labels as lower-case words."""
    if not tree.children:
        return tree.label.strip("\"'")
    if tree.label.startswith("'"):  # how the terms format reads a quoted name
        return " ".join(map(as_text, tree.children))
    label = re.sub(r"[_:{}]+", " ", tree.label.lower())
    are_words = tree.label.isupper() or not label.strip()
    children = (" " if are_words else ", ").join(map(as_text, tree.children))
    return f"{label} ({children})"


class T5Small:
    """Its text is compared with the wanted text as its tokenizer gives that back, ignoring case
    and blanks. So it is not blamed for characters that it lacks, or for their spelling."""

    def __init__(self, name):
        self.name = name

    def fit(self, sources, trees, seconds, seed=0):
        """Trains for so many seconds of processor time, with a rate that falls to zero by then."""
        torch.manual_seed(seed)
        chance, start = random.Random(seed), time.process_time()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.name)
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(self.name).train()
        self.model.shared.requires_grad_(False)  # a third of the weights, so more steps fit
        pairs = list(zip(sources, map(as_text, trees), strict=True))
        weights = [each for each in self.model.parameters() if each.requires_grad]
        optimizer, batches, self.steps = torch.optim.AdamW(weights, fused=True), [], 0
        while (done := (time.process_time() - start) / seconds) < 1:
            if not batches:
                pairs.sort(key=lambda pair: len(pair[0] + pair[1]) * chance.uniform(1, 1.3))
                batches = [pairs[at : at + BATCH] for at in range(0, len(pairs), BATCH)]
                chance.shuffle(batches)
            given, wanted = (self._tokens(texts) for texts in zip(*batches.pop(), strict=True))
            labels = wanted.input_ids.masked_fill(wanted.attention_mask == 0, -100)
            optimizer.param_groups[0]["lr"] = RATE * min(done / 0.05, 1, 2 * (1 - done))
            optimizer.zero_grad()
            self.model(**given, labels=labels).loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            self.steps += 1
        self.model.eval()
        return self

    @torch.inference_mode()
    def predict(self, sources):
        order, texts = sorted(range(len(sources)), key=lambda row: len(sources[row])), {}
        for at in range(0, len(order), 64):
            rows = order[at : at + 64]
            given = self._tokens([sources[row] for row in rows])
            written = self.model.generate(**given, max_new_tokens=30 + 4 * given.input_ids.shape[1])
            texts.update(zip(rows, self._texts(written), strict=True))
        return [texts[row] for row in range(len(sources))]

    def wanted(self, trees):
        return self._texts(self._tokens(map(as_text, trees)).input_ids)

    def _tokens(self, texts):
        return self.tokenizer(
            list(texts), padding=True, return_tensors="pt", return_token_type_ids=False
        )

    def _texts(self, tokens):
        texts = self.tokenizer.batch_decode(tokens, skip_special_tokens=True)
        return ["".join(text.lower().split()) for text in texts]
