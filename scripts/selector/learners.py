"""The four kinds of model, each of which predicts a storage's time, and the text of those made of trees."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from timings import Floats, Matrix

# The sizes keep a model's file to about 100 kB.
LEARNERS: dict[str, Callable[[], Any]] = {
    "decision tree": lambda: DecisionTreeRegressor(min_samples_leaf=3, random_state=0),
    "random forest": lambda: RandomForestRegressor(
        n_estimators=20, max_leaf_nodes=300, max_features=0.5, random_state=0
    ),
    "boosted trees": lambda: GradientBoostingRegressor(
        n_estimators=300,
        max_depth=6,
        max_leaf_nodes=20,
        learning_rate=0.06,
        min_samples_leaf=6,
        max_features=0.4,
        subsample=0.8,
        random_state=0,
    ),
    "SVM": lambda: make_pipeline(StandardScaler(), SVR(C=4, epsilon=0.02, gamma=0.015)),
}


def fit(learner: str, matrices: Sequence[Matrix]) -> Any:
    """Trains on every storage. One that is far slower than the best need only be seen to lose.

    An error that all storages of a matrix share changes no choice. So a rough first model estimates it, and the
    learner is spared it.
    """
    inputs = np.vstack([m.inputs for m in matrices])
    targets = np.concatenate([m.targets for m in matrices])
    slowness = np.concatenate([m.microseconds / m.microseconds.min() for m in matrices])
    weights = np.maximum(slowness**-2, 0.02)

    rough = LEARNERS["boosted trees"]().set_params(n_estimators=50, learning_rate=0.15)
    errors = targets - rough.fit(inputs, targets, sample_weight=weights).predict(inputs)
    owner = np.repeat(np.arange(len(matrices)), [len(m.inputs) for m in matrices])
    shared = np.bincount(owner, weights * errors) / np.bincount(owner, weights)

    weight = "svr__sample_weight" if learner == "SVM" else "sample_weight"
    return LEARNERS[learner]().fit(inputs, targets - shared[owner], **{weight: weights})


def predict(model: Any, matrices: Sequence[Matrix]) -> list[Floats]:
    """For each matrix, the prediction for each of its storages."""
    together = model.predict(np.vstack([m.inputs for m in matrices]))
    return np.split(together, np.cumsum([len(m.inputs) for m in matrices])[:-1])


def _preorder(tree: Any, node: int, weight: float) -> Iterator[str]:
    if tree.children_left[node] < 0:
        yield f"{weight * tree.value[node].item():.4f}"
        return
    yield f"{tree.feature[node]}<{tree.threshold[node]:.6g}"
    yield from _preorder(tree, tree.children_left[node], weight)
    yield from _preorder(tree, tree.children_right[node], weight)


def trees(model: Any) -> list[str]:
    """The model as lines whose sum it is. crates/sparse/src/trees.rs reads them."""
    if isinstance(model, GradientBoostingRegressor):
        start, weight = [f"{model.init_.constant_.item():.4f}"], model.learning_rate
        members = list(model.estimators_.ravel())
    elif isinstance(model, RandomForestRegressor):
        start, weight, members = [], 1 / model.n_estimators, model.estimators_
    elif isinstance(model, DecisionTreeRegressor):
        start, weight, members = [], 1.0, [model]
    else:
        raise TypeError("the best model is not made of trees, and Ferrolve can read no other")
    return start + [" ".join(_preorder(member.tree_, 0, weight)) for member in members]
