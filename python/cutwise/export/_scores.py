"""A scorecard's points, their sum and its probability, as expressions of any engine."""

from cutwise._additive.card import Card
from cutwise._encodings.engine import MAX_TERMS, Engine, Expr
from cutwise._encodings.formulas import formulas_of

# The exponential of more would overflow or underflow, which PostgreSQL calls an error.
_MAX_LOG_ODDS = 700.0


def score_columns(card: Card, engine: Engine, with_points: bool) -> dict[str, Expr]:
    """The steps are not named as the outputs are, which a table may hold from earlier scoring."""
    steps = {f"points for {name}": points for name, points in points_of(card, engine).items()}
    # A name takes a column of a subquery, of which an engine has only so many.
    points = engine.named(steps) if len(steps) <= MAX_TERMS else [*steps.values()]
    total = engine.integer_total if has_integer_scores(card) else engine.total
    (score,) = engine.named({"sum of points": total(points)})
    scores = {"score": score, "probability": probability(card, engine, score)}
    if with_points:
        scores |= dict(zip(map(points_name, card.points), points, strict=True))
    return scores


def points_name(column: str) -> str:
    return f"{column}_points"


def has_integer_scores(card: Card) -> bool:
    """Whether every sum of points fits the 32 bits of an SQL integer."""
    return card.is_integer and sum(abs(points).max() for points in card.points.values()) < 2**31


def points_of(card: Card, engine: Engine) -> dict[str, Expr]:
    binning, is_integer, found = card.binning, has_integer_scores(card), {}
    for name, bins in binning.partitions.items():
        formulas = formulas_of(engine, name, bins, binning.setups[name].encoding.missing)
        values = card.points[name].tolist()
        literals = {v: engine.constant(int(v)) if is_integer else engine.number(v) for v in values}
        found[name] = formulas.by_code([literals[value] for value in values])
    return found


def probability(card: Card, engine: Engine, score: Expr) -> Expr:
    """That of the event."""
    number, scale = engine.number, card.scale
    safety = (score - number(scale.offset)) / number(scale.factor)
    ends = (sum(map(end, card.points.values())) for end in (min, max))
    if max(abs(scale.log_odds(end)) for end in ends) > _MAX_LOG_ODDS:
        safety = engine.call("greatest", safety, number(-_MAX_LOG_ODDS))
        safety = engine.call("least", safety, number(_MAX_LOG_ODDS))
    return number(1.0) / (number(1.0) + engine.call("exp", safety))
