"""The torch parts that the transducer, the parser and `TreeHead` are made of. All are private.

Reading words: `words` splits text, `features` and `pretrained` turn words into numbers, and
`encoder` turns those into states. Writing trees: the `pointer` head writes a whole tree at once,
and the `stepwise` head one node after another. `training`, `calibration` and `weights` train a
network, make its confidence honest, and store it.
"""
