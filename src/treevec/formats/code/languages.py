"""The languages, and what reading and writing need to know of each one's grammar."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from treevec.errors import needs_extra
from treevec.formats.extensions import LANGUAGE_EXTENSIONS


@dataclass(frozen=True)
class Language:
    name: str  # the root's label, and what `language=` calls it
    functions: tuple[str, ...]  # the grammar's names for a function's node
    contexts: tuple[str, ...] = ("{}",)
    """Templates, such as a class, in which a function can be written in place of `{}`."""
    free_form: bool = True
    """Whether white space between tokens has no meaning, so that it can be dropped."""

    @property
    def extensions(self) -> tuple[str, ...]:
        """Those that its files may have; the first is the one to write."""
        return LANGUAGE_EXTENSIONS[self.name]


_IN_CLASS = "class _ {\n{}\n}"
_DEFINITION = ("function_definition",)
_METHODS = ("method_declaration", "constructor_declaration")
_SCRIPT_CONTEXTS = ("{}", _IN_CLASS, "const _ = {};")
_SCRIPT_FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("function_expression", "generator_function", "arrow_function"),
)

_CSHARP = tuple(f"{k}_declaration" for k in ("destructor", "operator", "conversion_operator"))
_CSHARP += ("local_function_statement",)
_IN_PHP = ("<?php\n{}\n?>", f"<?php\n{_IN_CLASS}\n?>")

LANGUAGES = {
    language.name: language
    for language in (
        Language("java", (*_METHODS, "compact_constructor_declaration"), (_IN_CLASS,)),
        Language("javascript", _SCRIPT_FUNCTIONS, _SCRIPT_CONTEXTS),
        Language("typescript", _SCRIPT_FUNCTIONS, _SCRIPT_CONTEXTS),
        Language("tsx", _SCRIPT_FUNCTIONS, _SCRIPT_CONTEXTS),
        Language("c", _DEFINITION),
        Language("cpp", _DEFINITION, ("{}", _IN_CLASS + ";")),
        Language("go", ("function_declaration", "method_declaration")),
        Language("rust", ("function_item",)),
        Language("csharp", (*_METHODS, *_CSHARP), (_IN_CLASS, "{}"), free_form=False),
        Language("php", (*_DEFINITION, "method_declaration"), _IN_PHP, free_form=False),
        Language("ruby", ("method", "singleton_method"), free_form=False),
        Language("bash", _DEFINITION, free_form=False),
        Language("python", _DEFINITION, free_form=False),
    )
}
# The package and function of each grammar that is not named after its language.
_GRAMMARS = {
    "typescript": ("typescript", "language_typescript"),
    "tsx": ("typescript", "language_tsx"),
    "csharp": ("c_sharp", "language"),
    "php": ("php", "language_php"),
}

_KINDS = re.compile(
    r"(?P<docstrings>(?:line_|block_|html_)?comment)"
    r"|(?P<names>\w*identifier\w*|name|\w+_variable|constant|(?:variable|label)_name)"
    r"|(?P<literals>(?!composite_|func_|compound_|class_)\w+_literal|(?:\w+_)?string|number"
    r"|integer|float|regex|true|false|null|nil|none|boolean|jsx_text|heredoc_body|simple_symbol)"
)


@lru_cache(maxsize=4096)
def kind_of(label: str) -> str | None:
    """The kind of the leaves under an inner node: "names", "literals", "docstrings", or none."""
    found = _KINDS.fullmatch(label)
    return found and found.lastgroup


def parse(language: Language, data: bytes) -> Any:
    """The root of tree-sitter's tree."""
    from tree_sitter import Parser

    return Parser(grammar(language)).parse(data).root_node


@cache
def grammar(language: Language) -> Any:
    package, function = _GRAMMARS.get(language.name, (language.name, "language"))
    with needs_extra("code"):
        from tree_sitter import Language as Grammar

        return Grammar(getattr(import_module(f"tree_sitter_{package}"), function)())
