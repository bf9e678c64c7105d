"""Source code, through tree-sitter: a tree for each file or function, rooted in its language."""

from contextlib import suppress

from treevec.errors import TreevecError
from treevec.formats import worker
from treevec.formats.base import Format, Found, Options, Unwritable, checked
from treevec.formats.code.languages import LANGUAGES, Language, grammar, kind_of
from treevec.formats.code.layout import text_of
from treevec.formats.code.parsing import parse_file
from treevec.formats.code.shape import VERBATIM
from treevec.formats.limits import Malformed, count_tokens
from treevec.formats.source import Source, extension_of
from treevec.tree import Tree

__all__ = ["FORMAT", "kind_of"]

_TOKEN = r'"(?:[^"\\\n]++|\\.)*+"?|//.*|/\*(?:[^*]++|\*(?!/))*+|\w++|\S'


def read(source: Source, options: Options) -> Found:
    """The file or, with `functions`, each named function that is not inside another."""
    candidates, text = _languages(source, options), source.text()
    for language in candidates:
        grammar(language)  # a missing package is reported here, not in the worker
    budget = _budget(count_tokens(text, _TOKEN), len(text))
    data = text.encode(errors="surrogatepass")
    arguments = data, candidates, options.functions, source.file
    found, warning = worker.call(parse_file, budget, *arguments)
    if warning:
        source.warnings.append(warning)
    yield from found


def _budget(tokens: int, characters: int) -> worker.Budget:
    """Several times what ordinary source of this size needs."""
    return worker.Budget(
        seconds=4 + 5e-6 * tokens + 1e-7 * characters,
        megabytes=500 + 2e-4 * tokens + 4e-6 * characters,
        likely_cause="very deep nesting, a very long name, or thousands of comment lines in a row",
    )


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


def write(tree: Tree) -> str:
    """Source that parses to the same tree. A method gets a class around it."""
    language = _language_of(tree)
    if language is None or tree.preorder()[1][0] != 1:
        raise Unwritable("its root is not a language over a file or a function")
    whole = _is_file(tree)
    options = Options(functions=not whole, language=language.name)
    for spaced in (False, True):
        code = text_of(tree, spaced)
        for context in ["{}"] if whole else language.contexts:
            end = "\n\n" if not whole else "" if tree.label.endswith(VERBATIM) else "\n"
            with suppress(Unwritable):
                return checked(context.replace("{}", code) + end, tree, read, options)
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
