"""Pairs from a small grammar, in which each kind of test is a structure that training lacks.

    python benchmarks/structures.py FOLDER       writes train.tsv, dev.tsv and test.tsv
    python benchmarks/structures.py --quick      prints a pair of each kind

The sentences are reports from a harbour. Training has modifiers only on direct objects, and nests
nothing more than twice. `dev.tsv` and `test.tsv` are two samples of the same new structures.
"""

import argparse
import random
from pathlib import Path

NAMES = ["Ana", "Bo", "Chen", "Dara", "Eli", "Femi", "Gus", "Hana", "Ivo", "Jun", "Kai", "Lena"]
PEOPLE = ["pilot", "clerk", "cook", "diver", "guard", "mate", "porter", "welder", "nurse", "buyer"]
THINGS = ["crate", "rope", "map", "lamp", "net", "barrel", "flag", "oar", "chain", "sail", "key"]
PLACES = ["pier", "deck", "barge", "shed", "crane", "ramp", "buoy", "ferry", "tug", "dock", "mast"]
PREPOSITIONS = ["near", "behind", "under"]
ALONE = ["wait", "shout", "rest", "drift", "land", "signal", "return", "yawn"]
WITH_OBJECT = ["lift", "paint", "check", "follow", "spot", "drag", "guide", "trail", "mark", "pull"]
WITH_RECEIVER = ["hand", "offer", "show", "mail", "sell", "lend"]
WITH_CLAUSE = ["report", "claim", "expect", "doubt", "insist", "learn"]


class Grammar:
    """Each method gives words and their meaning. `shapes` says what modifies each role."""

    def __init__(self, seed):
        self.chance = random.Random(seed)

    def noun_phrase(self, role, shape):
        """A shape is a string: `p` for each nested place, and `r` or `o` for each relative clause,
        in which the noun is the subject or the object."""
        pick = self.chance.choice
        if not shape and role != "place" and self.chance.random() < 0.25:
            return (name := pick(NAMES)), name
        nouns = {"place": PLACES, "object": THINGS + PEOPLE}.get(role, PEOPLE)
        noun = pick(nouns)
        if not shape:
            return f"the {noun}", noun
        if shape[0] == "p":
            preposition, (words, meaning) = pick(PREPOSITIONS), self.noun_phrase("place", shape[1:])
            return f"the {noun} {preposition} {words}", f"{noun}({preposition} = {meaning})"
        verb, other = pick(WITH_OBJECT), "object" if shape[0] == "r" else "subject"
        words, meaning = self.noun_phrase(other, shape[1:])
        clause = f"{verb}s {words}" if shape[0] == "r" else f"{words} {verb}s"
        return f"the {noun} that {clause}", f"{noun}(which = {verb}({other} = {meaning}))"

    def clause(self, shapes, nesting):
        pick, phrases = self.chance.choice, {}
        for role in ("subject", "object", "receiver"):
            phrases[role] = self.noun_phrase(role, "" if nesting else shapes.get(role, ""))
        (subject, who), (thing, what), (receiver, whom) = phrases.values()
        if nesting:
            verb, (words, meaning) = pick(WITH_CLAUSE), self.clause(shapes, nesting - 1)
            return f"{subject} {verb}s that {words}", f"{verb}(subject = {who}, that = {meaning})"
        if "receiver" in shapes or self.chance.random() < 0.25:
            verb = pick(WITH_RECEIVER)
            meaning = f"{verb}(subject = {who}, object = {what}, receiver = {whom})"
            return f"{subject} {verb}s {thing} to {receiver}", meaning
        if "object" in shapes or self.chance.random() < 0.7:
            verb = pick(WITH_OBJECT)
            return f"{subject} {verb}s {thing}", f"{verb}(subject = {who}, object = {what})"
        verb = pick(ALONE)
        return f"{subject} {verb}s", f"{verb}(subject = {who})"

    def training_pair(self):
        shape = self.chance.choice(["", "", "", "p", "p", "pp", "r", "o", "rr", "oo", "rp"])
        return self.clause({"object": shape} if shape else {}, self.chance.choice([0, 0, 0, 1, 2]))

    def test_pairs(self):
        depth = self.chance.randint(3, 8)
        kinds = {
            "place on the subject": ({"subject": "p"}, 0),
            "place on the receiver": ({"receiver": "p"}, 0),
            "relative clause on the subject": ({"subject": self.chance.choice("ro")}, 0),
            "relative clause on the receiver": ({"receiver": self.chance.choice("ro")}, 0),
            "deeper places": ({"object": "p" * depth}, 0),
            "deeper clauses": ({}, depth),
            "deeper relative clauses": ({"object": "r" * depth}, 0),
            "deeper nesting in the middle": ({"object": "o" * self.chance.randint(3, 4)}, 0),
        }
        return [(*self.clause(*settings), kind) for kind, settings in kinds.items()]


def write_files(folder, training_pairs=6000, tests=100):
    folder.mkdir(exist_ok=True)
    training, dev, test = map(Grammar, range(3))
    files = {
        "train": [training.training_pair() for _ in range(training_pairs)],
        "dev": [row for _ in range(tests // 2) for row in dev.test_pairs()],
        "test": [row for _ in range(tests) for row in test.test_pairs()],
    }
    for name, rows in files.items():
        (folder / f"{name}.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("folder", type=Path, nargs="?")
    choice.add_argument("--quick", action="store_true", help="print a pair of each kind")
    if folder := parser.parse_args(arguments).folder:
        write_files(folder)
    else:
        print(*map("\t".join, Grammar(0).test_pairs()), sep="\n")


if __name__ == "__main__":
    main()
