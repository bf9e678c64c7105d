"""Function calls: the Transducer with its defaults, against an intent classifier and a CRF.

    python benchmarks/calls.py FOLDER --now 2019-03-01 [--encoder NAME] [--rows 300] [--tests test]
    python benchmarks/calls.py --quick

FOLDER has tools.json, and chat files such as train.jsonl. Everything runs on one thread, and times
are the processor's. The time limit is lifted, so that a busy machine changes no result.

Two model-written sets beside this file are for the tools of the Schema-Guided Dialogue corpus.
new_values.tsv has numbers, times and dates that its training rows lack, and another `now`. No
request in opposites.txt should get a confident call: each negates, cancels or asks about an action,
or has a number that no call can use.
"""

import argparse
import json
import time
from datetime import datetime
from pathlib import Path

import jsonschema
import numpy as np
from common import timed
from intent_peer import IntentsAndSlots

import treevec
from treevec.learning import Transducer, read_pairs

HERE = Path(__file__).parent
SURE = 0.9


def percent(hits):
    return 100 * np.mean(hits) if len(hits) else np.nan


def plain(trees):
    return [json.loads(treevec.dumps(tree, format="json")) for tree in trees]


def figures(answer, pairs, now, schemas, most):
    """`answer` gives each request's calls and their confidence."""
    found = answer(pairs.sources[:most], (pairs.now or [now] * len(pairs.sources))[:most])
    (calls, confidences), wanted = zip(*found, strict=True), plain(pairs.trees[:most])
    right = np.array([one == other for one, other in zip(calls, wanted, strict=True)])
    sizes, sure = np.array([*map(len, wanted)]), np.array(confidences) > SURE
    faults = (
        jsonschema.Draft202012Validator(schemas[call["name"]]).iter_errors(call["arguments"])
        for own in calls
        for call in own
    )
    return {
        "all right, %": percent(right),
        "  with no call": percent(right[sizes == 0]),
        "  with one": percent(right[sizes == 1]),
        "  with several": percent(right[sizes > 1]),
        "calls that break their schema": sum(
            any(fault.validator != "required" for fault in own) for own in faults
        ),
        "wrong, of the confident, %": percent(~right[sure]),
        "confident, of the right, %": percent(sure[right]),
    }


def report(name, answer, seconds, options, schemas):
    print(f"{name}: trained in {seconds:.0f} s")
    files = [options.folder / f"{test}.jsonl" for test in options.tests]
    most = 5 if options.quick else None
    for path in files + [HERE / "new_values.tsv"] * (not options.quick):
        for what, value in figures(answer, read_pairs(path), options.now, schemas, most).items():
            if not np.isnan(value):
                print(f"{value:9.1f}  {path.stem}: {what}", flush=True)
    opposites = (HERE / "opposites.txt").read_text(encoding="utf-8").splitlines()[:most]
    times = [options.now] * len(opposites)
    acted = [bool(calls) and sure > SURE for calls, sure in answer(opposites, times)]
    print(f"{sum(acted):9}  of {len(acted)} opposites get a confident call")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", default=HERE.parent / "examples/assistant")
    parser.add_argument("--now", type=datetime.fromisoformat, default=datetime(2026, 3, 2))
    parser.add_argument("--encoder", help="a pretrained Hugging Face model, for both")
    parser.add_argument("--rows", type=int, help="train on only the first so many")
    parser.add_argument("--tests", nargs="+", default=["dev"], help="the files to score")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", type=Path, help="where to keep the transducer, or to find it")
    parser.add_argument("--alone", action="store_true", help="leave out the baseline")
    parser.add_argument("--quick", action="store_true", help="a few steps on the guide's example")
    options = parser.parse_args(arguments)
    if options.quick:
        options.rows, options.tests = 20, ["chat"]

    tools = json.loads((options.folder / "tools.json").read_text(encoding="utf-8"))
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    pairs = read_pairs(options.folder / ("chat.jsonl" if options.quick else "train.jsonl"))
    sources, trees = pairs.sources[: options.rows], pairs.trees[: options.rows]

    if options.model and options.model.exists():
        model, seconds = Transducer.load(options.model), np.nan
    else:
        settings = {"steps": 2 if options.quick else None, "minutes": 1000, "seed": options.seed}
        model = Transducer(options.encoder, tools=tools, device="cpu", **settings)
        _, seconds = timed(lambda: model.fit(sources, trees, now=options.now), 1, time.process_time)
        if options.model:
            model.save(options.model)

    def answer(requests, now):
        return [(each.calls, each.confidence) for each in model.predict(requests, now=now)]

    report("Transducer", answer, seconds, options, schemas)
    if options.alone:
        return
    peer = IntentsAndSlots(schemas, options.encoder)
    _, seconds = timed(lambda: peer.fit(sources, plain(trees), options.now), 1, time.process_time)
    report("Intent classifier and CRF", peer.predict, seconds, options, schemas)


if __name__ == "__main__":
    main()
