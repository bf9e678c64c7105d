"""The torch parts that the transducer, the parser and `TreeHead` are made of. All are private.

`base` is the face that both models share. `words` splits text, `features` and `reading` turn
words into numbers, and `graphs` is how a search calls a network; these five need no torch.
`encoder` and `pretrained` turn those numbers into states. Writing trees: the `pointer` head writes a whole tree at once,
and the `stepwise` head one node after another. `training`, `calibration` and `weights` train a
network, make its confidence honest, and store it.
"""
