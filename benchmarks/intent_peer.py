"""What an engineer would build for function calls: classifiers, a CRF, and converters.

Logistic regression picks the tool, no tool, or "two", and each enum or flag. It reads TF-IDF of
words and letters, and any encoder's mean state. A CRF that is told the tool tags the other values,
and treevec's own converters read those. A request for two is cut where both halves are surest.
"""

import random
import tempfile
from collections import Counter, defaultdict
from functools import cache

import jsonschema
import numpy as np
import pycrfsuite
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union
from words import Words

from treevec.learning.values import values_in

NONE, TWO = "(none)", "(two)"
CONVERSIONS = ("number", "time", "date", "seconds", "minutes")


class IntentsAndSlots:
    def __init__(self, schemas, encoder):
        self.schemas, self.embedded = schemas, encoder and _embedder(encoder)

    def fit(self, texts, calls, now):
        single = [(text, own[0]) for text, own in zip(texts, calls, strict=True) if len(own) == 1]
        chance = random.Random(0)
        joined = [" ".join(t for t, _ in chance.sample(single, 2)) for _ in range(len(texts) // 4)]
        names = [TWO if len(own) > 1 else own[0]["name"] if own else NONE for own in calls]
        self.vectorizer = make_union(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
        ).fit(texts)
        self.intents = self._classifier(texts + joined, names + [TWO] * len(joined), "balanced")

        votes, self.choices = defaultdict(Counter), defaultdict(dict)
        for text, call in single:
            for value in values_in(Words(text), now, conversions=CONVERSIONS):
                for key, wanted in call["arguments"].items():
                    votes[key][value.conversion] += value.text == str(wanted)
        self.conversions = {key: max(n, key=n.get) for key, n in votes.items() if n.total() > 1}
        trainer = pycrfsuite.Trainer(verbose=False, params={"c1": 0.02, "c2": 0.02})
        trainer.set("max_iterations", 100)
        for text, call in single:
            words = Words(text)
            trainer.append(_features(words, call["name"], now), self._tags(words, call, now))
        with tempfile.NamedTemporaryFile() as file:
            trainer.train(file.name)
            self.tagger = pycrfsuite.Tagger()
            self.tagger.open(file.name)
        for name, schema in self.schemas.items():
            own = [(text, call["arguments"]) for text, call in single if call["name"] == name]
            for key in filter(lambda key, s=schema: _is_choice(s, key), schema["properties"]):
                answers = [repr(arguments.get(key)) for _, arguments in own]
                if len(set(answers)) > 1:
                    values = {repr(each.get(key)): each.get(key) for _, each in own}
                    classifier = self._classifier([text for text, _ in own], answers, "balanced")
                    self.choices[name][key] = classifier, values

    def predict(self, texts, times):
        """Each text's calls, and the product of the probabilities behind them."""
        answers, classes = [], self.intents.classes_
        for text, now, chances in zip(texts, times, self._chances(texts), strict=True):
            name, confidence = classes[chances.argmax()], chances.max()
            parts = [] if name == NONE else self._halves(text) if name == TWO else [(text, name)]
            found = [self._call(*part, now) for part in parts]
            answers.append(([c for c, _ in found], confidence * np.prod([p for _, p in found])))
        return answers

    def _vectors(self, texts):
        parts = [self.vectorizer.transform(texts)]
        parts += [np.array([*map(self.embedded, texts)])] if self.embedded else []
        return sparse.hstack(parts, "csr")

    def _classifier(self, texts, answers, weights):
        classifier = LogisticRegression(C=100, class_weight=weights, max_iter=300)
        return classifier.fit(self._vectors(texts), answers)

    def _chances(self, texts):
        return self.intents.predict_proba(self._vectors(texts))

    def _halves(self, text):
        words = Words(text)
        cuts = [
            words.starts[at]
            for at in range(2, len(words) - 1)
            if words.words[at - 1] in ".?!,"
            or words.words[at].istitle()
            or words.words[at] == "and"
        ] or [len(text) // 2]
        is_tool = ~np.isin(self.intents.classes_, [NONE, TWO])
        left = self._chances([text[:cut] for cut in cuts]) * is_tool
        right = self._chances([text[cut:] for cut in cuts]) * is_tool
        # A sentence's end is the likeliest place, and the second request starts at its first word.
        ends = np.array([text[:cut].rstrip()[-1] in ".?!" for cut in cuts])
        best = (left.max(1) * right.max(1) * (1 + 0.1 * ends)).argmax()
        names = (self.intents.classes_[side[best].argmax()] for side in (left, right))
        return list(zip((text[: cuts[best]], text[cuts[best] :]), names, strict=True))

    def _call(self, text, name, now):
        words, schema, spans = Words(text), self.schemas[name], {}
        tags = self.tagger.tag(_features(words, name, now))
        confidence = self.tagger.probability(tags)
        for place, tag in enumerate(tags):
            if tag != "O" and tag[2:] in schema["properties"]:
                spans[tag[2:]] = (spans.get(tag[2:], [place])[0] if tag[0] == "I" else place, place)
        arguments = {}
        for key, (first, last) in spans.items():
            if key not in self.conversions:
                arguments[key] = words.typed(first, last)
            for value in values_in(words, now, conversions=[self.conversions.get(key, "number")]):
                if key in self.conversions and value.first <= last and first <= value.last:
                    is_text = schema["properties"][key].get("type") == "string"
                    arguments[key] = value.text if is_text else float(value.text)
        for key, (classifier, values) in self.choices[name].items():
            [chances] = classifier.predict_proba(self._vectors([text]))
            arguments[key] = values[classifier.classes_[chances.argmax()]]
            confidence *= chances.max()
        allows = jsonschema.Draft202012Validator
        kept = {k: v for k, v in arguments.items() if allows(schema["properties"][k]).is_valid(v)}
        return {"name": name, "arguments": kept}, confidence

    def _tags(self, words, call, now):
        tags, ends = ["O"] * len(words), range(len(words))
        for key, wanted in call["arguments"].items():
            if key in self.conversions:
                values = values_in(words, now, conversions=[self.conversions[key]])
                spans = [value[:2] for value in values if value.text == str(wanted)]
            else:
                spans = [
                    (a, b) for a in ends for b in ends[a : a + 9] if words.typed(a, b) == wanted
                ]
            spans = [(a, b) for a, b in spans if set(tags[a : b + 1]) == {"O"}]
            if spans and not _is_choice(self.schemas[call["name"]], key):
                first, last = spans[-1]
                tags[first : last + 1] = [f"B-{key}"] + [f"I-{key}"] * (last - first)
        return tags


def _is_choice(schema, key):
    own = schema["properties"][key]
    return "enum" in own or own.get("type") == "boolean"


def _features(words, tool, now):
    kinds = [set() for _ in range(len(words) + 2)]
    for value in values_in(words, now, conversions=CONVERSIONS):
        for place in range(value.first, value.last + 1):
            kinds[place + 1].add(value.conversion + "BI"[place > value.first])
    lower = ["<s>", "<s>", *map(str.lower, words.words), "</s>", "</s>"]
    shapes = ["", *(f"{w[0].isupper()}{w.isupper()}{w.isdigit()}" for w in words.words), ""]
    return [
        [
            tool,
            *(f"{offset} {lower[at + offset]}" for offset in range(5)),
            *(f"{tool} {offset} {lower[at + offset]}" for offset in (1, 2, 3)),
            *(f"pair {o} {lower[at + o]} {lower[at + o + 1]}" for o in range(4)),
            *(f"shape {offset} {shapes[at + offset]}" for offset in range(3)),
            *(f"kind {offset} {kind}" for offset in range(3) for kind in kinds[at + offset]),
            f"{tool} {sorted(kinds[at + 1])}",
            f"{tool} {shapes[at + 1]}",
            f"start {lower[at + 2][:3]}",
            f"end {lower[at + 2][-3:]}",
        ]
        for at in range(len(words))
    ]


def _embedder(name):
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name)

    @cache
    @torch.no_grad()
    def embedded(text):
        mean = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0)
        return (mean / mean.norm()).numpy()

    return embedded
