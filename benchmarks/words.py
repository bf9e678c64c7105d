"""Splitting text, for the transducer's peers."""

import re


class Words:
    """By default words, numbers and single symbols."""

    def __init__(self, text, pattern=r"\d+(?:[.,]\d+)*|\w+|\S"):
        found = list(re.finditer(pattern, text))
        self.text, self.words = text, [word[0] for word in found]
        self.starts = [word.start() for word in found]

    def __len__(self):
        return len(self.words)

    def typed(self, first, last):
        return self.text[self.starts[first] : self.starts[last] + len(self.words[last])]
