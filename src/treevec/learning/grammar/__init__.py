"""What is learned from the pairs before any network is trained.

`copying` says how labels are made of words, and `conversions` which values are computed from them.
`induction` finds the `rules` of which trees are well formed. A `derivation` is a tree as the
actions that write it. An `alignment` of words to nodes gives more pairs, by `recombination`.
"""
