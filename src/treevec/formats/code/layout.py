"""Laying tokens out as text: one statement a line, and a space between tokens that need one."""

import re
from dataclasses import dataclass

from treevec.formats.code.shape import VERBATIM, is_text
from treevec.tree import Tree, leaves

_MOST_INDENTS = 40

_FILES = {"program", "source_file", "translation_unit"}
_BLOCK = re.compile(
    r"\w*block|\w+_body|compound_statement|\w*declaration_list|enumerator_list|enum_variant_list"
    r"|object_type|interface_type|(?:import|var)_spec_list|statement_list|macro_definition"
    r"|(?:expression_switch|type_switch|select)_statement"
)
_GO_GROUPS = {"const_declaration", "type_declaration"}
_CASE = re.compile(r"\w+_case|switch_default|case_statement|switch_block_statement_group")
_CONDITIONAL = re.compile(r"preproc_(?:if|ifdef|elif|elifdef|else)")
_BRACKETED_LIST = re.compile(
    r"\w*(?:arguments|parameters|(?:argument|parameter)_list)|preproc_params"
)
_BARE = re.compile(r"(?!compound_)\w+_(?:statement|declaration)")
_WORD_END = re.compile(r"[\w)\]>]$")


@dataclass
class _Open:
    """A node whose children are being written."""

    label: str
    arity: int
    indent: int
    done: int = 0
    last: str = ""  # the label of its latest child
    in_lines: bool = False  # whether each further child starts a line


def text_of(tree: Tree, spaced: bool) -> str:
    """The tokens in order; `spaced` also puts spaces where people leave none, which is safer."""
    nodes = list(zip(*tree.preorder(), strict=True))
    if tree.label.endswith(VERBATIM):
        return "".join(leaves(tree))
    parts: list[str] = []
    stack = [_Open("", 1, 0)]
    gap = last_token = ""
    indent, in_comment = 0, False
    for label, arity in nodes[1:]:
        parent = stack[-1]
        if parent.done:
            gap = _gap(parent, label, arity, last_token, spaced)
            if in_comment and not is_text(parent.label):
                gap, in_comment = "\n", False
            if gap == "\n":
                closes = not arity and label in ("}", ")")
                indent = parent.indent + (parent.in_lines and not closes)
                flush = label.startswith(("#", "preproc_")) or (not arity and label == "\n")
                gap = "" if last_token.endswith("\n") or label == "\n" else gap
                gap += "" if flush else "    " * min(indent, _MOST_INDENTS)
        parent.done, parent.last = parent.done + 1, label
        if arity:
            stack.append(_Open(label, arity, indent))
            continue
        if parent.done == 1 and parent.label.endswith(("comment", "hash_bang_line", "shebang")):
            in_comment = not label.startswith("/*")
        parts += [gap, label]
        gap, last_token = "", label
        while len(stack) > 1 and stack[-1].done == stack[-1].arity:
            stack.pop()
    return "".join(parts)


def _gap(parent: _Open, label: str, arity: int, last_token: str, spaced: bool) -> str:
    """The white space between the last child of `parent` and its next, which is `label`."""
    token = "" if arity else label
    if is_text(parent.label):
        return ""
    if parent.last == "'" and parent.label.startswith("token_"):
        return ""  # in a Rust macro, a lifetime is two tokens
    if parent.last.startswith("preproc_") and parent.last not in _INLINE:
        return "\n\n" if last_token.endswith("\\") else "\n"
    if label.startswith("preproc_") and label not in _INLINE:
        return "\n"
    if _CONDITIONAL.fullmatch(parent.label):
        heading = 1 if parent.label == "preproc_else" else 2
        is_if = parent.label in ("preproc_if", "preproc_elif")
        parent.in_lines |= last_token == "\n"
        return " " if (not parent.in_lines if is_if else parent.done < heading) else "\n"
    if token in (",", ";") and not parent.label.startswith("token_"):
        return ""
    if parent.label in _FILES or parent.label == "statement_list":
        return "\n"
    if parent.label in ("if_statement", "do_statement") and _BARE.fullmatch(parent.last):
        return "\n"  # in JavaScript, the statement before may have no ";"
    if not parent.in_lines:
        parent.in_lines = bool(
            (parent.last == "{" and _BLOCK.fullmatch(parent.label))
            or (parent.last == "(" and (parent.label in _GO_GROUPS or "spec_list" in parent.label))
            or (parent.last == ":" and _CASE.fullmatch(parent.label))
        )
    if parent.in_lines:
        return "\n"
    if label == "preproc_params" or (parent.last in ("#", "!") and parent.label.endswith("_item")):
        return ""
    return " " if spaced or not _is_tight(parent, label, token, last_token) else ""


_INLINE = {"preproc_arg", "preproc_params", "preproc_defined", "preproc_directive"}


def _is_tight(parent: _Open, label: str, token: str, last_token: str) -> bool:
    """Whether people write no space here."""
    if token in (")", "]", ",", ";") or parent.last in ("(", "[", "@"):
        return True
    if token == parent.last == "|":  # Rust's closure without parameters
        return True
    if {token, parent.last} & {".", "?.", "::"}:
        return not last_token[-1:].isdigit() or last_token[:1].isalpha()
    if parent.label.endswith(("type_arguments", "type_parameters", "template_argument_list")):
        return token == ">" or parent.last == "<"
    if parent.label.startswith(("unary_", "update_", "inc_", "dec_", "macro_invocation")):
        return not parent.last.isalpha() or parent.last == "identifier"
    if token == "->" or parent.last == "->":
        return parent.label == "field_expression"
    if parent.label.startswith(("ternary_", "conditional_", "enhanced_for", "for_range")):
        return False
    follows_word = bool(_WORD_END.search(last_token)) and last_token != "func"
    is_list = _BRACKETED_LIST.fullmatch(label) is not None
    return follows_word and (token in ("[", ":") or label == "type_annotation" or is_list)
