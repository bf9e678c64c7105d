"""The native core on a GPU, compiled there from the same source, and run through CuPy.

The tests run it on emulated lanes. After any change, `make check-gpu` runs it on a card.

    choice       Whether a call runs on a GPU. Start here
    self_check   The comparison with the CPU that a card must pass on first use
    card         Encoding and decoding on one card
    kernels      Loading CuPy, and compiling native/cuda.cu with it
"""
