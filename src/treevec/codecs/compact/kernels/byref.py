"""Named tuples passed by address.

Numba copies a tuple, with every array's header, into each call. The decoder's state has some
seventy arrays, and copying them triples the time to compile. `by_reference` gives a stand-in that
has the same attributes and is one pointer. It is valid until the function that made it returns.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

State = TypeVar("State")


class Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.target.instance_class.__name__, ()


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: Reference) -> None:
        pointer = manager.lookup(reference.target).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        field = reference.target[reference.target.fields.index(name)]
        return Reference(field) if isinstance(field, types.BaseNamedTuple) else field


def _get_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    place = reference.target.fields.index(name)
    field = cgutils.gep_inbounds(builder, pointer, 0, place)
    return (
        field if isinstance(reference.target[place], types.BaseNamedTuple) else builder.load(field)
    )


def _take_address(typing: Any, state: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return Reference(state)(state), build


register_model(Reference)(_Model)
infer_getattr(_Attributes)
lower_getattr_generic(Reference)(_get_field)
by_reference: Callable[[State], State] = intrinsic(_take_address)
