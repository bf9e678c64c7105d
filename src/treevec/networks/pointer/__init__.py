"""The pointer head, which writes a whole tree in one pass.

`head` turns states into `Choices`. `likelihood` gives a tree's probability under them, for
training, along the tree's `routes`. `likeliest` reads a tree off them, and needs no torch.
`offers` gives names to the labels.
"""
