"""Records what R and Weka find, for test_outside.py to compare with.

    python tests/discretizers/outside.py Rscript weka.jar

R needs the packages discretization and bnlearn.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine

RECORD = Path(__file__).with_name("outside_cuts.json")
LABELLED = {
    "iris": load_iris(return_X_y=True),
    "wine": load_wine(return_X_y=True),
    "cancer": load_breast_cancer(return_X_y=True),
}


def ranked(X, gaps=False):
    """Ranks without ties, in a multiple of 20 rows: any rule gives them the same 20 quantiles."""
    ranks = X[: len(X) // 20 * 20].argsort(axis=0, kind="stable").argsort(axis=0).astype(float)
    for column in range(ranks.shape[1]) if gaps else ():
        ranks[column :: len(ranks) // 20, column] = np.nan
    return ranks


UNLABELLED = {
    **{name: ranked(X) for name, (X, _) in LABELLED.items()},
    "diabetes": ranked(load_diabetes(scaled=False).data),
    "cancer with gaps": ranked(LABELLED["cancer"][0][:, :10], gaps=True),
}

_INNER_CUTS = "lapply(disc.Topdown(d, {})$cutp, function(cuts) cuts[-c(1, length(cuts))])"
# Each gives a vector of numbers for each column of the table d, whose last column is the class.
_DISCRETIZATION = {
    "mdlp": "mdlp(d)$cutp",
    "caim": _INNER_CUTS.format(1),
    "cacc": _INNER_CUTS.format(2),
    "ameva": _INNER_CUTS.format(3),
    "chimerge": "chiM(d, 0.05)$cutp",
    "chi2": "lapply(chi2(d)$Disc.data[-ncol(d)], function(codes) length(unique(codes)))",
}
_BIN_SIZES = 'lapply(bnlearn::discretize(d, "hartemink", breaks = {}, ibreaks = 20), table)'


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def _from_r(rscript, table, expression):
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder, "table.csv"), table, "%.17g", ",")
        program = (
            f'library(discretization); d <- read.csv("{path}", FALSE, colClasses = "numeric"); '
            f'for (own in {expression}) cat(sprintf("%.12g", as.numeric(own)), "\\n")'
        )
        lines = _output(rscript, "-e", program).splitlines()
    return [[json.loads(word) for word in line.split()] for line in lines]


def _from_weka(jar, x, y, program, *options):
    """The output of a class of Weka's, whose last option takes the file."""
    classes = ",".join(map(str, np.unique(y)))
    header = f"@relation r\n@attribute x numeric\n@attribute y {{{classes}}}\n@data"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.arff")
        np.savetxt(path, np.column_stack([x, y]), "%.17g", ",", header=header, comments="")
        return _output("java", "-cp", jar, program, *options, path)


def _one_r(jar, x, y):
    model = _from_weka(jar, x, y, "weka.classifiers.rules.OneR", "-no-cv", "-t")
    return [float(f"{float(cut):.12g}") for cut in re.findall(r"^\s+< (\S+)\s+->", model, re.M)]


def _mdlp(jar, x, y, *options):
    program = "weka.filters.supervised.attribute.Discretize"
    table = _from_weka(jar, x, y, program, *options, "-c", "last", "-i")
    (intervals,) = re.findall(r"^@attribute x .*", table, re.M)
    return [float(cut) for cut in re.findall(r"-([\d.]+)\]", intervals)]


def record(rscript, jar):
    found = {}
    for method, expression in _DISCRETIZATION.items():
        # On the third table, R takes minutes.
        for name in ("iris", "wine"):
            found[f"{method}/{name}"] = _from_r(
                rscript, np.column_stack(LABELLED[name]), expression
            )
    for name, X in UNLABELLED.items():
        for n_bins in (3, 5):
            found[f"hartemink {n_bins}/{name}"] = _from_r(rscript, X, _BIN_SIZES.format(n_bins))
    for name, (X, y) in LABELLED.items():
        found[f"1r/{name}"] = [_one_r(jar, x, y) for x in X.T]
    for name in ("iris", "wine"):
        X, y = LABELLED[name]
        found[f"weka mdlp/{name}"] = [_mdlp(jar, x, y) for x in X.T]
        found[f"weka kononenko/{name}"] = [_mdlp(jar, x, y, "-K") for x in X.T]
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in found.items())
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record(*sys.argv[1:])
