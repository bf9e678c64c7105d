"""The paper's open questions: what do dropping components and other terminal patterns cost?"""

from itertools import product
from typing import Any

import numpy as np

from treevec._plumbing.plots import Figure
from treevec.codecs.raam import SimplifiedRAAM
from treevec.experiments import verdicts
from treevec.experiments.base import Claim, Numbers, Run, Table
from treevec.experiments.flackett.common import share_back, shuffled_sentences

NEEDS = ("masc",)

VARIANTS: dict[str, Numbers] = {
    "one-hot": {},
    "binary": {"terminals": "binary"},
    "dense": {"terminals": "dense"},
    "one-hot, weighted": {"weighted": True},
}


def measure(run: Run) -> Numbers:
    count = run.pick(tiny=15, quick=60, full=300)
    dims: list[Any] = run.pick(tiny=[8], quick=[32, 128], full=[32, 128, 256, 512, 768, 1024])
    distinct = list(dict.fromkeys(skeleton for skeleton, _ in shuffled_sentences(run)))
    seen = distinct[: min(count, (len(distinct) + 1) // 2)]
    parts = {node for tree in seen for _, node in tree.walk()}
    unseen = [tree for tree in distinct[len(seen) :] if tree not in parts][: 2 * count] or seen

    def scored(point: tuple[str, Any], rng: np.random.Generator) -> Numbers:
        variant, dim = point
        codec = SimplifiedRAAM(dim, lossy=True, seed=run.seed, **VARIANTS[variant]).fit(seen)
        predicted = [t for t, sure in zip(unseen, codec.will_return(unseen), strict=True) if sure]
        return {
            "variant": variant,
            "width": len(codec.spectrum),
            "seen": share_back(codec, seen, run.threads),
            "unseen": share_back(codec, unseen, run.threads),
            "predicted": len(predicted),
            "predicted_back": share_back(codec, predicted, run.threads) if predicted else 100,
        }

    points = run.sweep("codec", product(VARIANTS, [*dims, "auto"]), scored)
    curves = {name: Table(points).where(variant=name) for name in VARIANTS}
    return {"seen": len(seen), "unseen": len(unseen), "curves": curves}


def claims(numbers: Numbers) -> list[Claim]:
    curves = numbers["curves"]
    *dropped, whole = curves["one-hot"]
    points = Table(point for curve in curves.values() for point in curve)
    lossless = Table(curves[name][-1] for name in ("one-hot", "binary", "dense"))
    predicted = int(points.column("predicted").sum())
    returned = sum(round(point["predicted"] * point["predicted_back"] / 100) for point in points)
    back = sum(curve[-1]["seen"] for curve in curves.values()) * numbers["seen"] / 100
    enough = f"{verdicts.FEWEST_WITHOUT_EXCEPTION} or more"
    return [
        Claim(
            "With all components, (S)RAAM is lossless",
            f"{whole['seen']:.0f}% of {numbers['seen']} training trees come back at width "
            f"{whole['width']:,}, and {whole['unseen']:.1f}% of {numbers['unseen']} unseen ones",
            f"Every training tree comes back with every encoding, of {enough}",
            verdicts.always(back, len(curves) * numbers["seen"]),
        ),
        Claim(
            "Generalisation can be predicted without testing",
            f"Over all codecs, {returned} of {predicted} unseen trees predicted to come back do",
            f"Every one does, of {enough}",
            verdicts.always(returned, predicted),
        ),
        Claim(
            "Open: the effect of dropping minor components",
            "Training trees back: " + Table(dropped).listed("{seen:.0f}% at width {width:,}"),
        ),
        Claim(
            "Open: whether other input encodings are more compact",
            "Lossless width and unseen trees back: "
            + lossless.listed("{variant} {width:,}, {unseen:.1f}%", "; "),
        ),
    ]


def draw(numbers: Numbers, figure: Figure) -> None:
    for axes, part in zip(figure.subplots(1, 2), ["seen", "unseen"], strict=True):
        for name, curve in numbers["curves"].items():
            axes.plot([p["width"] for p in curve], [p[part] for p in curve], label=name)
        axes.set(title=f"{numbers[part]} {part} trees", ylabel="trees back (%)")
        axes.set(xlabel="components kept (the last point has all)", ylim=(0, None))
    figure.axes[0].legend(title="terminals")
