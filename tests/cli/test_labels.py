"""--pos-label with several labels."""

import numpy as np
import pytest

import cutwise
from support.loans import loans as loan_table


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("labels", [["late", "default", "paid"], [0, 2, 1]])
@pytest.mark.parametrize(
    ("command", "n_events"), [("fit", 2), ("scorecard", 2), ("scorecard", 1), ("model", 1)]
)
def test_the_listed_labels_are_the_event(command, n_events, labels, kind, shell):
    table, events, path = loan_table(), labels[:n_events], f"loans.{kind}"
    table["status"] = np.where(table.pop("bad") == "yes", np.resize(labels[:2], 400), labels[2])
    getattr(table, f"to_{kind}")(path, index=False)
    flags = " ".join(f"--pos-label {str(label).upper()}" for label in events)
    if kind == "parquet":
        flags = flags.lower()
    assert "Events in 'status'" in shell.run(f"{command} {path} -t status {flags} -o f.json").stderr
    bins, n_rows = (
        cutwise.load("f.json").binning_.partitions["age"],
        table["status"].isin(events).sum(),
    )
    assert bins.counts[:, bins.event].sum() == n_rows
    if command == "scorecard":
        assert f" {n_rows} " in shell.run(f"monitor f.json {path} -t status").stdout
