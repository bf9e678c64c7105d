"""The native core on a GPU, compiled there from the same source, and run through CuPy.

choice       Whether a call runs on a GPU. Start here
card         Encoding and decoding on one card
"""
