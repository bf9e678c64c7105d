"""The hot loops, which encode symbols and decode vectors, in three implementations.

A decoder may be changed freely, within the accuracy floors of the tests. An encoder may not: all
three give the same bits, for good.

    interface       What every core offers, and the arrays that pass in and out
    batches         Running any core on many rows, in threads
    native          The C++ core in native/, which is the one normally used
    native_tables   A codec's constants, laid out for it
    gpu/            The same C++, compiled for a GPU
    reference/      Plain NumPy, to read and to test against
"""
