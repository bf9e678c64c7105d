"""The parts that the transducer, the parser and `TreeHead` are made of. All are private.

These need no torch, and are all that an exported model uses: `base` is the face that both models
share, `words` and `reading` turn text into numbers, and `graphs` is how a search calls
a network. In torch, `encoder` and `pretrained` turn those numbers into states, and the `pointer`
and `stepwise` heads write trees from them, at once or node by node. `training` trains a network
under `torch_state`'s settings, `weights` stores it, and `exporting` turns it into ONNX.
"""
