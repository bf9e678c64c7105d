"""From vectors to `Decoded` trees, and what is built on that.

The layout of `parts` is a stored format, and may not change. The rest may.

    pipeline     One call to `decode`, from its arguments to its results. Start here
    guidance     Holding a decode to some labels, or to the grammar
    results      `DecodedBatch`: many trees as flat arrays
    candidates   The runners-up to the best tree, and the score of any tree
    parts        A tree too large for one vector, as several
"""
