"""SQL text, bracketed where it needs to be."""

from collections.abc import Callable, Sequence

OR, AND, NOT, COMPARISON, SUM, PRODUCT, ATOM = range(7)


def _operator(sign: str, level: int) -> Callable[["Sql", "Sql"], "Sql"]:
    def apply(left: "Sql", right: "Sql") -> "Sql":
        # Float arithmetic is not associative, so the right side keeps its brackets.
        return Sql(f"{left.within(level)} {sign} {right.within(level + 1)}", level)

    return apply


class Sql:
    """An expression's text, and how tightly its outermost operator binds."""

    def __init__(self, text: str, level: int = ATOM) -> None:
        self.text, self.level = text, level

    def __str__(self) -> str:
        return self.text

    def within(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"

    __add__, __sub__ = _operator("+", SUM), _operator("-", SUM)
    __mul__, __truediv__ = _operator("*", PRODUCT), _operator("/", PRODUCT)
    __lt__, __le__ = _operator("<", COMPARISON), _operator("<=", COMPARISON)
    __eq__ = _operator("=", COMPARISON)  # type: ignore[assignment]
    __ne__ = _operator("<>", COMPARISON)  # type: ignore[assignment]
    __and__, __or__ = _operator("AND", AND), _operator("OR", OR)

    def __invert__(self) -> "Sql":
        return Sql(f"NOT {self.within(ATOM)}", NOT)


def select(items: Sequence[str], indent: str = "") -> str:
    return f"{indent}SELECT\n" + ",\n".join(f"{indent}  {item}" for item in items)
