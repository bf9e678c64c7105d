"""Source code, through tree-sitter: one tree for each file or function, under its language."""

from functools import partial
from typing import Any

from treevec._plumbing.hashing import utf8
from treevec.errors import TreevecError, quoted
from treevec.formats.base import Format, Found, Options, Unwritable, checked
from treevec.formats.code.languages import LANGUAGES, Language, kind_of, parse
from treevec.formats.code.layout import text_of
from treevec.formats.code.shape import VERBATIM, first_error, functions, to_tree
from treevec.formats.limits import Malformed, check_tokens
from treevec.formats.source import Source, extension_of
from treevec.tree import Tree

__all__ = ["FORMAT", "kind_of"]

_TOKEN = r'"(?:[^"\\\n]++|\\.)*+"|//.*|/\*(?:[^*]++|\*(?!/))*+|\w++|\S'


def read(source: Source, options: Options) -> Found:
    """The file or, with `functions`, each named function that is not inside another."""
    candidates, text = _languages(source, options), source.text()
    check_tokens(text, _TOKEN)
    data = utf8(text)
    language, root = _best_parse(candidates, data)
    if root.has_error:
        source.doubts.append(_syntax_error(root, language))
    for node, name in functions(root, language) if options.functions else [(root, None)]:
        line = node.start_point[0] + 1 if options.functions else 1
        try:
            yield to_tree(node, data, language, source.origin(line, name))
        except Malformed as error:
            yield error.at(line)


def _languages(source: Source, options: Options) -> list[Language]:
    names = ", ".join(LANGUAGES)
    if options.language and options.language not in LANGUAGES:
        raise TreevecError(f"unknown language {options.language!r}: choose one of {names}")
    if options.language:
        return [LANGUAGES[options.language]]
    extension = extension_of(source.name)
    if found := [language for language in LANGUAGES.values() if extension in language.extensions]:
        return found
    raise Malformed(
        f"no extension tells the language: give --language (language= in Python), one of {names}"
    )


def _best_parse(candidates: list[Language], data: bytes) -> tuple[Language, Any]:
    """A header may be C or C++: the first that reads it whole, else the one that reads more."""
    parses = []
    for language in candidates:
        parses.append((language, root := parse(language, data)))
        if not root.has_error:
            return parses[-1]
    return min(parses, key=lambda parsed: _errors(parsed[1]))


def _errors(root: Any) -> int:
    waiting = [root]
    for node in waiting:
        waiting += [child for child in node.children if child.has_error]
    return len(waiting)


def _syntax_error(top: Any, language: Language) -> Malformed:
    node = first_error(top)
    text = quoted(node.text.decode(errors="replace"), 30)
    fault = f"misses a {node.type!r}" if node.is_missing else f"cannot read {text}"
    return Malformed(
        f"the {language.name} grammar {fault}. That is a syntax error, a macro or newer syntax: "
        "all the text is kept, but the tree's shape there is a guess",
        node.start_point[0] + 1,
    )


def write(tree: Tree) -> str:
    """Source that parses to the same tree. A method gets a class around it."""
    language = _language_of(tree)
    if language is None or tree.preorder()[1][0] != 1:
        raise Unwritable("its root is not a language over a file or a function")
    whole = _is_file(tree)
    reader = partial(read, options=Options(functions=not whole, language=language.name))
    for spaced in (False, True):
        code = text_of(tree, spaced)
        for setting in ["{}"] if whole else language.settings:
            end = "\n\n" if not whole else "" if tree.label.endswith(VERBATIM) else "\n"
            try:
                return checked(setting.replace("{}", code) + end, tree, reader)
            except Unwritable:
                continue
    raise Unwritable(f"its tokens do not parse to the same {language.name} tree")


def _language_of(tree: Tree) -> Language | None:
    return LANGUAGES.get(tree.label.removesuffix(VERBATIM))


def _is_file(tree: Tree) -> bool:
    language = _language_of(tree)
    return language is None or tree.preorder()[0][1] not in language.functions


def _extensions_for(tree: Tree) -> tuple[str, ...]:
    language = _language_of(tree)
    return language.extensions if language else ()


FORMAT = Format(
    "code",
    lambda head: False,
    read,
    write,
    ("functions", "language"),
    _is_file,
    last_resort=True,
    extensions_for=_extensions_for,
)
