"""The core in plain NumPy, to be read beside the maths in docs/how-it-works.md.

The tests hold the native core to it, and it stands in where that could not be compiled.
"""
