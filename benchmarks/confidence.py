"""How well confidence tells right trees from wrong ones, beside the residual.

python benchmarks/confidence.py MASC
"""

import runpy
from pathlib import Path

import numpy as np
from common import masc_parser, sample, split, timed, with_noise
from sklearn.metrics import roc_auc_score

import treevec

PASSIVE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "passive.py"))


def report(name, trees, results):
    right = np.array([result.tree == tree for tree, result in zip(trees, results, strict=True)])
    confidence, residual = np.array([(result.confidence, result.residual) for result in results]).T
    print(
        f"{name}: {right.mean():.1%} of {len(right)} right; "
        f"AUC {roc_auc_score(right, confidence):.3f} by confidence, "
        f"{roc_auc_score(right, -residual):.3f} by residual; "
        f"{np.mean(confidence > 0.9):.1%} are above 0.9, "
        f"and {right[confidence > 0.9].mean():.1%} of those right",
        flush=True,
    )


def main():
    masc = masc_parser(__doc__).parse_args().masc
    training, held_out, _ = split(masc)
    codec, trees = treevec.CompactCodec().fit(training), sample(held_out, 1000)
    noisy = with_noise(codec.encode(trees), np.linspace(5, 20, len(trees))[:, None])
    report("Noise of 5 to 20 dB", trees, codec.decode(noisy))

    sentences, test = PASSIVE["make_task"](masc, 40_000, 1000)
    results, seconds = timed(lambda: PASSIVE["learn_passive"](sentences, test, 2048, 4))
    report(f"Network outputs, trained in {seconds:.0f} s", test.values(), results)


if __name__ == "__main__":
    main()
