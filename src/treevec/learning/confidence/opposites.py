"""Words that negate an action, undo it, or ask about it.

Pairs seldom show these, and to a network `do not unlock the door` is all but `unlock the door`. So
this is the one thing that the transducer knows beforehand. A cue only lowers the confidence, and
only if training does not show it with the tool that is called.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

NEGATES, UNDOES, ASKS = "negates", "undoes", "asks"

_ENGLISH = {
    NEGATES: """not never no neither nor none nothing nobody dont doesnt didnt wont cant cannot
        shouldnt wouldnt couldnt mustnt neednt isnt arent wasnt havent avoid refrain except unless
        without instead nevermind nope already aint hasnt hadnt werent nah""",
    UNDOES: """cancel cancellation delete deletion remove removal stop undo abort void nix ditch
        decline reject refuse deny discontinue suspend mute trash reschedule regret mistake
        erase clear wipe forget disable deactivate dismiss discard scrap scratch skip drop revoke
        reverse revert retract withdraw refund halt quit end kill terminate prevent block forbid
        ignore disregard silence snooze postpone pause off rid hold""",
    ASKS: """did was were had have has is are am does do should shall will why who if what when
        where which how whether confirm verify""",
}
_OTHER_NEGATIONS = {
    "de": "nicht nie niemals kein keine keinen keinem keiner nichts",
    "es": "no nunca jamás ningún ninguna nada tampoco",
    "fr": "pas jamais aucun aucune rien",
    "it": "non mai nessun nessuna niente",
    "nl": "niet nooit geen niets",
    "pt": "não nunca jamais nenhum nenhuma nada",
    "ru": "не нет никогда нельзя",
    "zh": "不 别 別 勿 没 沒",
}
_KINDS = {code: dict.fromkeys(words.split(), NEGATES) for code, words in _OTHER_NEGATIONS.items()}
_KINDS["en"] = {word: kind for kind, words in _ENGLISH.items() for word in words.split()}
_ENDING = re.compile(r"(.)\1?(?:ing|ed)$")
_NEVER_IDLE = {"whether", "confirm", "verify"}
_PAST = {"did", "was", "were", "had", "have", "has", "why", "who", *_NEVER_IDLE}
_OPENERS = {"", *".?!,;:-", "and", "but", "so", "hey", "ok", "please", "me", "check", "see", "know"}
_OPENERS |= {"wonder", "wondering", "remember", "recall", "ask", "asking", "sure", "out"}
_NO_QUESTIONS = {"do not", "will you", "how about", "what about"}
_APOSTROPHES = {"'", "\u2019", "\u2018", "\xb4", "`"}


class Cue(NamedTuple):
    kind: str
    word: str
    phrase: tuple[str, ...]
    """It with the words after it. Training must show these to excuse it."""
    habit: str | None  # or it must be usual for the tool: this word, or questions of any sort


def cues(words: Sequence[str], language: str) -> Iterator[Cue]:
    """The cues among lower-case words. One that was copied into a value must be masked."""
    kinds, padded = _KINDS.get(language, {}), ["", "", *words, "", "", ""]
    for place, word in enumerate(words):
        earlier, before, _, *after = padded[place : place + 6]
        stem, opens = _ENDING.sub(r"\1", word), before in _OPENERS
        kind = kinds.get(word) or (UNDOES if UNDOES in map(kinds.get, (stem, stem + "e")) else None)
        is_undoing = word.startswith("un") and (opens or before in ("to", "you"))
        if word == "t" and before in _APOSTROPHES and earlier.endswith("n"):
            yield Cue(NEGATES, f"{earlier}'t", (word, *after), None)
        elif kind == NEGATES and not (word == "no" and after[0] in (",", ".")):
            yield Cue(kind, word, (word, *after), None)
        elif kind == UNDOES or (is_undoing and language == "en"):
            yield Cue(UNDOES, word, (word, after[0]), word)
        elif word in _NEVER_IDLE or (
            kind == ASKS and opens and f"{word} {after[0]}" not in _NO_QUESTIONS
        ):
            yield Cue(ASKS, word, (word, *after[:2]), word if word in _PAST else ASKS)
