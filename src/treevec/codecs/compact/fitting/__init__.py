"""From a corpus to a model.

The same trees, seed and width must give the same vectors in every release. So the sample in
`summary`, and all that `strain`, `gains`, `builder` and `growth` compute, may
be made faster or clearer, but never different. Only `counting` may be tuned.

    summary           One pass over the corpus: counts, and a sample of trees
    counting          The summary's counts, in symbols
    strain            How hard the sampled trees would be at any gains
    gains             Choosing the gains, for clean vectors or for noise
    builder           Putting a model together, by the user's settings. Start here
    growth            `partial_fit` and `extend`
"""
