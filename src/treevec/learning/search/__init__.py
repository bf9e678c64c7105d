"""Finding trees for one source, in NumPy, whether torch or onnxruntime has read it.

`beam` search writes trees with the stepwise head. `candidates` adds the pointer head's tree, and
scores each by every head.
"""
