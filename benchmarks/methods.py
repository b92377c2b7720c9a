"""Each model's searchlight time, and that of steps and designs, beside nilearn with the nearest scikit-learn has."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn import decomposition, feature_selection, linear_model, naive_bayes, neighbors, svm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import decodelab
from benchmarks.against_nilearn import time_nilearn
from benchmarks.workloads import Workload
from decodelab import pipeline
from decodelab.analysis.model import Analysis
from decodelab.pace import slowness

_SECONDS_EACH = 2
_PEER_CENTRES = 40
_SIZES = (300, 3_000, 30_000)
_SHAPES = [Workload("2 × 8", "z"), Workload("4 × 6 × 3", "z", n_classes=4, n_runs=6, n_trials=3)]
_LINEAR = svm.SVC(kernel="linear")
_COSTS = [0.001, 0.01, 0.1, 1]

# The name, our settings, and the peer's steps after scaling.
METHODS: list[tuple[str, dict[str, Any], list[Any]]] = [
    ("SVM, linear", {}, [_LINEAR]),
    ("SVM, RBF", {"model": {"kernel": "rbf"}}, [svm.SVC(gamma="auto")]),
    ("SVM, polynomial", {"model": {"kernel": "poly"}}, [svm.SVC(kernel="poly", gamma="auto")]),
    ("SVM, L1", {"model": {"penalty": "l1"}}, [svm.LinearSVC(penalty="l1")]),
    ("Logistic, L2", {"model": {"kind": "logistic"}}, [linear_model.LogisticRegression()]),
    (
        "Logistic, L1",
        {"model": {"kind": "logistic", "penalty": "l1"}},
        [linear_model.LogisticRegression(l1_ratio=1, solver="saga")],
    ),
    ("LDA", {"model": {"kind": "lda"}}, [LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")]),
    ("Naive Bayes", {"model": {"kind": "naive_bayes"}}, [naive_bayes.GaussianNB()]),
    ("Correlation", {"model": {"kind": "correlation"}}, [neighbors.NearestCentroid()]),
    ("Nearest centroid", {"model": {"kind": "nearest_centroid"}}, [neighbors.NearestCentroid()]),
    ("k nearest neighbours", {"model": {"kind": "knn"}}, [neighbors.KNeighborsClassifier(3)]),
    ("SVR", {"target": "level"}, [svm.SVR(kernel="linear")]),
    ("nu-SVR", {"target": "level", "model": {"kind": "nu_svr"}}, [svm.NuSVR(kernel="linear")]),
    ("Ridge", {"target": "level", "model": {"kind": "ridge"}}, [linear_model.Ridge()]),
    ("SVM, grid of 4 C", {"tuning": {"C": _COSTS}}, [GridSearchCV(_LINEAR, {"C": _COSTS})]),
    ("SVM, 10 components", {"pca": {"components": 10}}, [decomposition.PCA(10), _LINEAR]),
    (
        "SVM, F filter",
        {"selection": [{"method": "f", "keep": 0.2}]},
        [feature_selection.SelectPercentile(percentile=20), _LINEAR],
    ),
    (
        "SVM, elimination",
        {"selection": [{"method": "rfe", "keep": 20, "path": [150, 80]}]},
        [feature_selection.RFE(_LINEAR, n_features_to_select=20, step=80), _LINEAR],
    ),
    ("SVM, less each sample's mean", {"remove": "sample_mean"}, [_LINEAR]),
    ("SVM, with pattern map", {"measures": ["accuracy", "pattern"]}, [_LINEAR]),
]


def measure(scratch: Path) -> Iterator[str]:
    yield "| Method |" + "".join(f" {shape.name} | Ratio | Expected |" for shape in _SHAPES)
    yield "| --- |" + " --: | --: | --: |" * len(_SHAPES)
    data = [
        [replace(shape, n_voxels=size).write(scratch / f"{shape.name} {size}") for size in _SIZES] for shape in _SHAPES
    ]
    for name, settings, peer in METHODS:
        yield f"| {name} |" + "".join(_cells(analyses, settings, peer, scratch / "out") for analyses in data)


def _cells(by_size: list[dict[str, Any]], settings: dict[str, Any], peer: list[Any], out: Path) -> str:
    """On the largest of the brains that takes a few seconds."""
    analyses = [with_method(analysis, settings) for analysis in by_size]
    plans = [plan_of(analysis) for analysis in analyses]
    size = max([0, *(number for number, plan in enumerate(plans) if plan.core_seconds < 3 * _SECONDS_EACH)])
    pipeline.compute(plans[size], range(1))  # imports, and loads the kernels

    started = time.process_time()
    decodelab.run(analyses[size], out, workers=1, overwrite=True)
    ours = (time.process_time() - started) / _SIZES[size]
    # In the largest brain, the scatter of nilearn's set-up time would swamp these few centres.
    theirs = time_peer(analyses[min(size, 1)], peer, _PEER_CENTRES)
    ratio, expected = theirs / ours, plans[size].seconds_per_region * slowness(plans[size]) / ours
    return f" {ours * 1e6:,.0f} µs | {ratio:,.{int(ratio < 10)}f}× | {expected:.1f} |"


def with_method(analysis: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """A regression predicts each condition's number."""
    levels = {name: float(level) for level, name in enumerate(analysis["classes"])}
    return analysis | ({"classes": None, "columns": {"level": levels}} if "target" in settings else {}) | settings


def time_peer(analysis: dict[str, Any], steps: list[Any], n_centres: int) -> float:
    scalers = [StandardScaler()] * (analysis["scaling"]["method"] != "none")
    labels = analysis["columns"]["level"] if "target" in analysis else "condition"
    scoring = "neg_mean_squared_error" if "target" in analysis else "accuracy"
    folder, radius = Path(analysis["data"]["path"]), analysis["regions"]["radius"]
    return time_nilearn(folder, radius, make_pipeline(*scalers, *steps), labels, n_centres, scoring=scoring)[0]


def plan_of(analysis: dict[str, Any]) -> Any:
    settings = {name: value for name, value in analysis.items() if name != "data"}
    return pipeline.plan(Analysis.model_validate(settings), decodelab.read_dataset(analysis["data"]["path"]))
