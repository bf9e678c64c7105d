"""The hybrid shift-reduce parser, with symbolic trees or with vectors on its stack.

`parser` is its face, and `model` runs and stores it. `search` makes the decisions, by asking the
`networks`, which `training` teaches from `examples`; only those two need torch. `sentences` reads
what users give, `treebank` and `tags` read trees, and `evalb` scores them.
"""

from treevec.parsing.evalb import BracketScore, score_brackets
from treevec.parsing.parser import Parser
from treevec.parsing.results import Evaluation, Parse
from treevec.parsing.sentences import iter_tagged, tokenize

__all__ = ["BracketScore", "Evaluation", "Parse", "Parser"]
__all__ += ["iter_tagged", "score_brackets", "tokenize"]
