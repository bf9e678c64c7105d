"""The compiled encoder and decoder. `reference` has the same maths in plain NumPy.

One round of decoding is `frontier` (which positions are in play), `observe` (what the vector says
of each), `weigh` (which symbols that could be) and `revise` (the new beliefs). `decode` runs the
rounds, and `verdict` reads off the tree. Encoding is `transcribe`, then `encode`. `engine` is the
way in from Python.
"""
