"""Make new sentences by giving each one the next one's subject, working on stored vectors alone.

python examples/swap_subjects.py [TREES]
"""

import argparse
from pathlib import Path

import treevec


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trees", nargs="?", default=Path(__file__).with_name("treebank.mrg"))
    trees = treevec.read(parser.parse_args(arguments).trees)
    codec = treevec.CompactCodec().fit(trees)
    vectors = codec.encode(tree for tree in trees if tree.children)
    del trees

    sentences = [vector for vector in vectors if codec.label_at(vector, (0,)) == "NP-SBJ"]
    subjects = [codec.child(sentence, 0) for sentence in sentences]
    swapped = [
        codec.replace(sentence, (0,), old, new)
        for sentence, old, new in zip(sentences, subjects, subjects[1:], strict=False)
    ]

    results = codec.decode(swapped)
    for result in results[:3]:
        print(*(node.label for _, node in result.tree.walk() if not node.children))
    print(f"{sum(result.exact for result in results)} of {len(results)} new sentences are exact")


if __name__ == "__main__":
    main()
