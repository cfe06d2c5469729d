"""Tables that take long to make for a large vocabulary, kept from one call of `train` to the next."""

import weakref
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

# They are no attributes of the model, which gensim would save.
_tables: dict[int, dict[object, tuple[object, object, Any]]] = {}


def remembered(model: Any, make: Callable[..., T], *arrays: Any) -> T:
    """`make(*arrays)`, which is called again only for other values. An array of objects must hold the same objects."""
    if id(model) not in _tables:
        weakref.finalize(model, _tables.pop, id(model), None)
    tables = _tables.setdefault(id(model), {})
    key = [(array.dtype, array.tobytes()) for array in arrays]
    if make not in tables or tables[make][0] != key:
        # An object's bytes are its address, which no other can take while it is held here.
        held = [array.copy() for array in arrays if array.dtype.hasobject]
        tables[make] = key, held, make(*arrays)
    table: T = tables[make][2]
    return table
