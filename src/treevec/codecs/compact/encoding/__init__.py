"""What a vector means: how a tree is written as symbols, and how symbols add up to a vector.

Every stored vector depends on `slots`, `alphabet` and `geometry`, bit for bit. Their code may be
tidied, but nothing that they compute may ever change.

    slots        The 66 places below a symbol, and which of them a child takes
    alphabet     Trees to symbols and back
    geometry     The fillers, and the linear map of each slot
    algebra      Building and querying trees through their vectors alone
    separation   How far apart the fillers lie, on which `exact` rests
"""
