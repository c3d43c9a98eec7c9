"""What the counts of survival times say of each code. docs/methods/clinical.md has the rules."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from cutwise._bins.base import Bins
from cutwise._data.survival import at_risk_in, events_in, hazards_in, relative_rates, times_of
from cutwise._reports.report import Field
from cutwise._types import Floats

_Z = float(ndtri(0.975))
# The model has a parameter for each code.
_MAX_COMPARED = 200
_MAX_STEPS = 200


def kaplan_meier(counts: Floats) -> Floats:
    """For each row of counts, the share that outlasts each time."""
    return np.cumprod(1 - hazards_in(counts), axis=-1, dtype=np.float64)


def log_variances(counts: Floats) -> Floats:
    """Greenwood's variance of the logarithm of `kaplan_meier`, for counts of rows."""
    events, at_risk = events_in(counts), at_risk_in(counts)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.cumsum(np.where(events > 0, events / at_risk / (at_risk - events), 0), axis=-1)


def survival_band(counts: Floats) -> tuple[Floats, Floats]:
    """The 95% interval of `kaplan_meier` at each time, on the scale of log(−log)."""
    curve = kaplan_meier(counts)
    with np.errstate(all="ignore"):
        power = np.exp(_Z * np.sqrt(log_variances(counts)) / -np.log(curve))
    power = np.where((curve > 0) & (curve < 1), power, 1)
    return curve**power, curve ** (1 / power)


def medians(counts: Floats, times: Floats) -> Floats:
    """The first time at which a curve is down to a half, or NaN."""
    is_down = kaplan_meier(counts) <= 0.5 + 1e-12
    return np.where(is_down.any(axis=1), times[is_down.argmax(axis=1)], np.nan)


def concordance(counts: Floats) -> float | None:
    """Harrell's, of the codes in the order of their rates. None if no two rows compare."""
    events = events_in(counts)
    outlasting = at_risk_in(counts) - events
    ranks = np.unique(np.nan_to_num(relative_rates(counts)).round(12), return_inverse=True)[1]
    by_rank = np.zeros((ranks.max() + 1, events.shape[1]))
    np.add.at(by_rank, ranks, outlasting)
    in_order = (np.cumsum(by_rank, axis=0) - by_rank / 2)[ranks]
    n_pairs = events.sum(axis=0) @ outlasting.sum(axis=0)
    return float((events * in_order).sum() / n_pairs) if n_pairs else None


def hazard_ratios(counts: Floats) -> Floats:
    """For each row of counts, its ratio to the first with events, and the 95% interval.

    They are those of Cox's model, with Breslow's rule for ties. NaN where it has no estimate.
    """
    found = np.full((len(counts), 3), np.nan)
    events, at_risk = events_in(counts), at_risk_in(counts)
    codes = np.flatnonzero(events.any(axis=1))
    if not 0 < len(codes) <= _MAX_COMPARED:
        return found
    codes = codes[_comparable_with_first(events[codes], at_risk[codes])]
    has_events = events[codes].any(axis=0)
    logs, errors = _cox(events[codes][:, has_events], at_risk[codes][:, has_events])
    with np.errstate(over="ignore"):
        found[codes] = np.exp(logs[:, None] + errors[:, None] * [0, -_Z, _Z])
    found[codes[0], 1:] = np.nan
    return np.where(np.isfinite(found), found, np.nan)


def _comparable_with_first(events: Floats, at_risk: Floats) -> NDArray[np.bool_]:
    """A ratio is finite only if each side has an event while the other is at risk, or if a chain
    of such codes links the two."""
    firsts, ends = (events > 0).argmax(axis=1), (at_risk > 0).sum(axis=1)
    order = np.argsort(firsts, kind="stable")
    starts_anew = firsts[order][1:] >= np.maximum.accumulate(ends[order])[:-1]
    chains = np.empty(len(order))
    chains[order] = np.concatenate([[0], np.cumsum(starts_anew)])
    return chains == chains[0]


def _cox(events: Floats, at_risk: Floats) -> tuple[Floats, Floats]:
    """The log ratios to the first code, and their standard errors, by Newton's method."""
    by_time, by_code = events.sum(axis=0), events.sum(axis=1)

    def likelihood(logs: Floats) -> float:
        return float(by_code @ logs - by_time @ np.log(np.exp(logs) @ at_risk))

    logs = np.zeros(len(events))
    for _ in range(_MAX_STEPS):
        shares = np.exp(logs)[:, None] * at_risk
        shares /= shares.sum(axis=0)
        expected = shares @ by_time
        information = np.diag(expected) - (shares * by_time) @ shares.T
        covariance = np.pad(np.linalg.pinv(information[1:, 1:], hermitian=True), (1, 0))
        step = covariance @ (by_code - expected)
        if (length := np.abs(step).max()) < 1e-9:
            break
        step /= max(length, 1)
        # Close to the optimum, rounding hides the gain.
        while np.abs(step).max() > 1e-4 and likelihood(logs + step) < likelihood(logs):
            step /= 2
        logs += step
    return logs, np.sqrt(np.abs(covariance.diagonal()))


def survival_fields(bins: Bins) -> tuple[dict[str, Field], list[str]]:
    """The fields of a table of these bins, and its notes."""
    counts, times = bins.known_counts("a table"), times_of(bins.classes)
    events, spent = events_in(counts).sum(axis=1), counts @ times.repeat(2)
    *by_code, overall = _defined(medians(np.vstack([counts, counts.sum(axis=0)]), times))
    fields = {
        "events": Field(events.tolist(), "weight", float(events.sum())),
        "time_at_risk": Field(spent.tolist(), "weight", float(spent.sum())),
        "median": Field(by_code, "weight", overall),
    }
    ratios = hazard_ratios(bins.effective_counts("a table"))
    for key, values in zip(("hazard_ratio", "hazard_low", "hazard_high"), ratios.T, strict=True):
        fields[key] = Field(_defined(values), ".3f")
    if np.isnan(ratios[:, 1]).all():
        return fields, []
    reference = int((events > 0).argmax())
    return fields, [
        f"Hazard ratios are against code {reference}. Their 95% intervals take the bins as given."
    ]


def _defined(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]
