"""Binarise a treebank with NLTK, keep it as vectors, and induce a grammar from what comes back.

python examples/nltk_grammar.py TREES
"""

import argparse
from collections import Counter

import nltk

import treevec
from treevec.integrations.nltk import from_nltk, to_nltk

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("trees", help="a file or folder of trees")
arguments = parser.parse_args()

binarised = []
for tree in map(to_nltk, treevec.read(arguments.trees)):
    tree.chomsky_normal_form(horzMarkov=1)
    binarised.append(from_nltk(tree))

codec = treevec.CompactCodec().fit(binarised)
results = codec.decode(codec.encode(binarised))
returned = [to_nltk(result.tree) for result in results if result.exact]
print(f"{len(returned)} of {len(results)} binarised trees came back exactly")

rules = [rule for tree in returned for rule in tree.productions()]
grammar = nltk.induce_pcfg(nltk.Nonterminal("S"), rules)
likeliest = Counter({rule: rule.prob() for rule in grammar.productions(grammar.start())})
print(f"{len(grammar.productions())} rules; the likeliest for a sentence:")
print(*(rule for rule, _ in likeliest.most_common(3)), sep="\n")
