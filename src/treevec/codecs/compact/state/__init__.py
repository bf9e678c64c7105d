"""What a fitted codec holds, in memory and in its file.

Files name the tensors: add, never rename.

    model     The tables of one codec, and its lineage: those of the codecs that it extends
    tensors   A lineage as the named tensors of a file, and the checks on reading them
"""
