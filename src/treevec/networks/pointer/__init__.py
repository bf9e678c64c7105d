"""The pointer head, which writes a whole tree in one pass.

`head` turns states into `Choices`. `likelihood` gives a tree's probability under them, for
training, and `likeliest` reads a tree off them. `offers` gives names to the labels.
"""
