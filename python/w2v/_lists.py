"""A list that can be handed out again and again with no copy."""

from typing import Any, NoReturn


class ReadOnlyList(list[Any]):
    """Sorting a model's words in place would part them from their vectors. Copies and pickles are plain lists."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "this list is in the order of the vectors, and is read-only; change a copy, as list(...) gives"
        )

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
