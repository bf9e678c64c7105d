"""The core in plain NumPy, to be read beside the maths in docs/how-it-works.md.

It stands in where the C++ could not be compiled. The encoder gives the native core's bits, and the
certificate applies the same rules. The decoder has the same model, but searches less: it never
mends a label, reopens a node or guesses, and has fewer schedules. So it loses some hard vectors
that the native core reads. docs/how-it-works.md lists every difference.

    core          The `Core` interface, one tree at a time. Start here
    encoder       Encoding, in the order that fixes the bits
    decoder       One attempt at one vector
    propagation   The steps of a round of expectation propagation
    priors        A position's prior over all symbols
    certificate   When a tree may be called exact
"""
