"""A read-only list, which every caller can be given without a copy."""

from typing import Any, NoReturn


class ReadOnlyList(list[Any]):
    """Sorted in place, a model's words would no longer match its rows. Copies and pickles are plain lists."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "this list is in the order of the vectors, and is read-only; change a copy, as list(...) gives"
        )

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
