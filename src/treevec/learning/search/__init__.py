"""Finding trees, in NumPy, from a network's `reading` of a source. Torch and ONNX both give one.

`beam` search writes trees with the stepwise head's `steps`. `candidates` adds the pointer head's
tree, and scores each by every head.
"""
