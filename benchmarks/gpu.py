"""Decoding on a GPU, beside the CPU and beside torchhd on the same card.

python benchmarks/gpu.py [MASC]

Needs the extra `cuda13` or `cuda12`, and a torch that is built for the same CUDA. `make check-gpu`
installs those and runs this. Without MASC it uses the tests' synthetic treebank.
"""

import argparse
import os
import tempfile
from functools import partial
from itertools import product

os.environ["CUPY_CACHE_DIR"] = tempfile.mkdtemp()  # so that the first call compiles

import torch
from common import sample, share_whole, split, synthetic, timed, with_noise
from torchhd_peer import TorchhdCodec

import treevec

BATCH = 100_000


def torchhd_seconds(peer, trees):
    """For one tree, at its best type and batch size. It is told the shapes."""
    vectors, shapes, best = peer.encode(trees), [tree.preorder()[1] for tree in trees], []
    nodes = [
        (row, role, arity)
        for row, s in enumerate(shapes)
        for role, arity in zip(peer.role_ids[s], s, strict=True)
    ]
    rows, roles, arities = torch.tensor(nodes, device="cuda").T
    for dtype, size in product((torch.float32, torch.float16, torch.bfloat16), (2048, 8192, 32768)):
        held = [
            t.to("cuda", dtype).as_subclass(torch.Tensor)
            for t in (vectors, peer.roles, peer.fillers, peer.inner_fillers)
        ]

        def decode(held=held, size=size):
            for wanted, fillers in (arities == 0, held[2]), (arities > 0, held[3]):
                for row, role in zip(
                    rows[wanted].split(size), roles[wanted].split(size), strict=True
                ):
                    (held[0][row] * held[1][role] @ fillers.T).argmax(1)
            torch.cuda.synchronize()

        best.append(timed(decode, 3)[1] / len(trees))
    return min(best)


def synthetic_split():
    trees = synthetic(35_000)
    return trees[7000:], trees[:7000], []


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("masc", nargs="?", help="MASC's folder of .mrg files")
    masc = parser.parse_args().masc
    training, held_out, large = split(masc) if masc else synthetic_split()
    codec, trees = (
        treevec.CompactCodec(1024).fit(training),
        (held_out * (1 + BATCH // len(held_out)))[:BATCH],
    )
    vectors = codec.encode(trees, lossy=True)
    clean, noisy = (torch.from_numpy(rows).cuda() for rows in (vectors, with_noise(vectors, 20)))
    print(
        f"The first call: {timed(lambda: codec.decode(clean[:1]))[1]:.1f} s on",
        torch.cuda.get_device_name(),
    )

    batch, arrays = timed(partial(codec.decode_arrays, clean), 3)
    results, on_cpu = timed(partial(codec.decode, vectors, threads=2))
    right = f"{share_whole(trees, batch):.2%} right (CPU {share_whole(trees, results):.2%})"
    print(f"decode_arrays: {BATCH / arrays:,.0f} trees a second, {right}")
    print(f"At 20 dB: {timed(partial(codec.decode_arrays, noisy), 3)[1] / arrays:.2f} x the time")
    print(
        f"decode: {on_cpu / timed(partial(codec.decode, clean), 3)[1]:.1f} x two threads of the CPU"
    )
    some = sample(held_out, 2000)
    peer = torchhd_seconds(TorchhdCodec(training + held_out + large, some), some)
    print(f"decode_arrays: {peer * BATCH / arrays:.1f} x torchhd on the same card")
    same = codec.encode(trees, lossy=True, device="cuda").get().tobytes() == vectors.tobytes()
    print(f"Encoding gives the CPU's bits: {same}")


if __name__ == "__main__":
    main()
