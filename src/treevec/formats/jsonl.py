"""Our own lossless format: one tree a line, as its labels and arities with parents first.

    {"treevec":1,"labels":["NP","red","fox"],"arities":[2,0,0]}

It is flat so that no JSON parser has to recurse on a tree's depth.
"""

import json
import re
from typing import Any

from treevec.errors import TreevecError
from treevec.formats.base import Format, Found, Options, within_limits
from treevec.formats.limits import Malformed, SizeCheck
from treevec.formats.source import Source
from treevec.tree import Origin, Tree

VERSION = 1
STRING = r'"(?:[^"\\\n]++|\\.)*+"'

_ABOVE = re.compile(r"\A(?:\s++|(?:#|//).*+)*+")
_OUR_START = re.compile(r'\{\s*(?:"treevec"\s*:\s*\d+\s*,\s*"(?:labels|arities)"|"arities"\s*:)')
_SIZE_CHECK = SizeCheck(STRING, "\n", lambda text: text.count(",") // 2)
_UNSAFE = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_SURROGATE_PAIR = re.compile(r"[\ud800-\udbff][\udc00-\udfff]")


def to_json(value: Any) -> str:
    """One line of readable JSON, with control characters and lone surrogates escaped."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def looks_like(head: str) -> bool:
    """The first record has our three keys or, if it cannot be parsed, starts like ours."""
    line = _ABOVE.sub("", head).partition("\n")[0]
    try:
        match json.loads(line):
            case {"treevec": _, "labels": list(), "arities": list()}:
                return True
            case {"treevec": int(version), "labels": list()}:
                return version > VERSION
    except (ValueError, RecursionError):
        return bool(_OUR_START.match(line))
    return False


def read(source: Source, options: Options) -> Found:
    """The tree on each line that is not blank."""
    for number, line in source.lines(_SIZE_CHECK):
        if line.strip():
            try:
                yield _tree(line, source.origin(number))
            except TreevecError as error:
                yield Malformed(str(error), number)


def _tree(line: str, origin: Origin) -> Tree:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise Malformed(f"this is not one JSON object ({cause}): correct the line") from None
    match record:
        case {"treevec": int(version)} if version > VERSION:
            raise Malformed(f"this is version {version} of the jsonl format: upgrade treevec")
        case {"treevec": 1, "labels": list(labels), "arities": list(arities)} if all(
            type(arity) is int for arity in arities
        ):
            tree = Tree.from_preorder(map(_joined, labels), arities)
            return within_limits(*tree.preorder(), origin)
    ours = '{"treevec":1,"labels":[...],"arities":[...]}'
    raise Malformed(f"this is not {ours}: for JSON Lines of your own, use --format json")


def _joined(label: Any) -> Any:
    in_pieces = isinstance(label, list) and all(isinstance(piece, str) for piece in label)
    return "".join(label) if in_pieces else label


def write(tree: Tree) -> str:
    """The tree on one line."""
    labels, arities = tree.preorder()
    # JSON would fuse two lone surrogates into one character, so such a label goes in pieces.
    pieces = [[*label] if _SURROGATE_PAIR.search(label) else label for label in labels]
    return to_json({"treevec": VERSION, "labels": pieces, "arities": arities}) + "\n"


FORMAT = Format("jsonl", looks_like, read, write)
