"""Finding the functions in tree-sitter's tree, and naming them."""

from collections.abc import Iterator
from typing import Any

from treevec.formats.code.languages import Language

# JavaScript's nodes that give a name to a function that has none, and the field that holds it.
_BINDINGS = {"variable_declarator": "name", "assignment_expression": "left", "pair": "key"}
_BINDINGS |= {"field_definition": "property", "public_field_definition": "name"}
_WRAPPERS = {"parenthesized_expression", "as_expression", "satisfies_expression"}
# A body without that field's name: a C++ constructor's try block, or an empty Ruby method's "end".
_OTHER_BODIES = {"try_statement", "end"}


def functions(root: Any, language: Language) -> Iterator[tuple[Any, str]]:
    """Each outermost function with a body, and its name after those of its classes.

    A function without a name, such as one around a whole script, is searched for others.
    """
    waiting = [(root, root, "")]
    while waiting:
        node, parent, scope = waiting.pop()
        has_body = node.child_by_field_name("body") is not None
        other_bodies = (child for child in node.children if child.type in _OTHER_BODIES)
        is_function = node.type in language.functions and (has_body or any(other_bodies))
        if is_function and (name := _name(node, parent)):
            yield node, scope + name
            continue
        owner = node.child_by_field_name("type" if node.type == "impl_item" else "name")
        scope += f"{_text(owner)}." if has_body and owner else ""
        parent = parent if node.type in _WRAPPERS else node
        waiting += [(child, parent, scope) for child in reversed(node.named_children)]


def _name(function: Any, parent: Any) -> str | None:
    field = function.child_by_field_name
    if declarator := field("declarator"):
        return _declared_name(declarator) or "?"
    if function.type == "conversion_operator_declaration":
        return f"operator {_text(field('type'))}"
    name = field("name") or field("operator")
    if name is None and parent.type in _BINDINGS:
        name = parent.child_by_field_name(_BINDINGS[parent.type])
    if name is None:
        return None
    receiver = field("receiver") and _receiver_type(field("receiver"))
    return f"{receiver}.{_text(name)}" if receiver else _text(name) or "?"


def _declared_name(node: Any) -> str:
    """The name in a declarator of C or C++, under its pointers, references and brackets."""
    while node.type.endswith("_declarator") and (inner := _inner_declarator(node)):
        node = inner
    last = node
    while last.type == "qualified_identifier" and last.child_by_field_name("name"):
        last = last.child_by_field_name("name")
    # A conversion operator's node holds its parameters too.
    if last.type == "operator_cast":
        while last and not last.child_by_field_name("parameters"):
            last = _inner_declarator(last)
        if last:
            return _text(node, end=last.child_by_field_name("parameters").start_byte)
    return _text(node)


def _inner_declarator(node: Any) -> Any:
    others = ("comment", "attribute_declaration", "ms_call_modifier")
    unnamed = next((child for child in node.named_children if child.type not in others), None)
    return node.child_by_field_name("declarator") or unnamed


def _receiver_type(receiver: Any) -> str:
    """The type of a Go method's receiver, without its pointer."""
    types = (child.child_by_field_name("type") for child in receiver.named_children)
    node = next(filter(None, types), None)
    while node and node.type in ("pointer_type", "parenthesized_type"):
        node = _inner_declarator(node)
    return _text(node) if node else ""


def _text(node: Any, end: int | None = None) -> str:
    """The node's text on one line, up to the byte `end` of the file."""
    data = node.text if end is None else node.text[: end - node.start_byte]
    return " ".join(data.decode(errors="surrogatepass").split())
