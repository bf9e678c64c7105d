"""What the decoder expects to find in a slot, before it looks at the vector.

No vector depends on any of this, so it may be tuned freely. `counts` is stored in codec files.

    counts           How often each symbol filled each slot of each parent
    contexts         Those counts, smoothed into a distribution for each context
    shortlists       The likeliest symbols of each context
    histories        Sharper distributions, given the left sibling and the grandparent
    decoder_priors   The three above together, each built on first use; and the grammar
"""
