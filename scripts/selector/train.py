"""Trains a selector on each file of timings, writes the best beside it, and reports on it.

The kind of model is chosen on the training set alone, by leaving out each family in turn. Held-out families
and real matrices only judge the result.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from learners import LEARNERS, fit, predict, trees
from timings import Floats, Matrix, Score, pick, read

MODELS = Path(__file__).resolve().parents[2] / "crates/sparse/models"
# The candidates of the AST paper.
FIVE = ["dia", "hdia", "hdc", "dia-adaptive", "drm"]


def cross_validate(learner: str, matrices: Sequence[Matrix]) -> Score:
    """Each family as a model that never saw it would treat it."""
    judged: list[Matrix] = []
    predictions: list[Floats] = []
    for family in sorted({m.family for m in matrices}):
        left_out = [m for m in matrices if m.family == family]
        judged += left_out
        predictions += predict(fit(learner, [m for m in matrices if m.family != family]), left_out)
    return Score.of(judged, predictions)


def geometric_mean(values: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))


def report_sets(matrices: Sequence[Matrix], predictions: Sequence[Floats]) -> None:
    for name in ["held-out", "real"]:
        places = [at for at, m in enumerate(matrices) if m.set == name]
        score = Score.of([matrices[at] for at in places], [predictions[at] for at in places])
        print(f"{len(places)} {name} matrices: {score}")


def report_five(matrices: Sequence[Matrix], predictions: Sequence[Floats]) -> None:
    """How often the pick among AST's candidates is the very fastest of them."""
    hits = []
    for m, predicted in zip(matrices, predictions, strict=True):
        five = [at for at in map(m.storage_of, FIVE) if at is not None and m.weighed[at]]
        if len(set(five)) > 1:
            hits.append(m.microseconds[pick(m, predicted, five)] == m.microseconds[five].min())
    print(f"Exact accuracy among {', '.join(FIVE)}: {np.mean(hits):.1%} of {len(hits)}")


def report_fixed(matrices: Sequence[Matrix], predictions: Sequence[Floats]) -> None:
    """The choice against each fixed format, on the matrices with diagonals that the format accepts."""
    print("\n| Format | Matrices | Its µs | Ours | Its GFLOP/s | Ours | Speed-up | Arithmetic mean |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name in FIVE:
        runs = [
            (m.flops / 1e3, m.microseconds[at], m.microseconds[pick(m, predicted)])
            for m, predicted in zip(matrices, predictions, strict=True)
            if (at := m.storage_of(name)) is not None and m.weighed[at]
        ]
        work, theirs, ours = map(geometric_mean, zip(*runs, strict=True))
        mean = np.mean([its / our for _, its, our in runs])
        print(
            f"| `{name}` | {len(runs)} | {theirs:.3g} | {ours:.3g} | {work / theirs:.3g} "
            f"| {work / ours:.3g} | {theirs / ours:.2f} | {mean:.2f} |"
        )


def train(timings: Path) -> None:
    names, matrices = read(timings)
    training = [m for m in matrices if m.set == "training"]
    unseen = [m for m in matrices if m.set != "training"]
    print(f"\n## {timings.stem}: {len(training)} matrices to train on, {len(unseen)} unseen\n")
    print("| Loss, close picks | Cross-validated | Unseen |\n|---|--:|--:|")
    by_bytes = [Score.of(some, [0 * m.baseline for m in some]) for some in (training, unseen)]
    print(f"| bytes moved | {by_bytes[0]} | {by_bytes[1]} |")
    losses, models = {}, {learner: fit(learner, training) for learner in LEARNERS}
    for learner, model in models.items():
        score = cross_validate(learner, training)
        losses[learner] = score.loss
        print(f"| {learner} | {score} | {Score.of(unseen, predict(model, unseen))} |")

    best = min(losses, key=lambda learner: losses[learner])
    header = [f"# {best}, trained on {timings.name} by scripts/train-selector", " ".join(names)]
    timings.with_suffix(".txt").write_text("\n".join(header + trees(models[best])) + "\n")
    print(f"\nShipped: {best}")
    predictions = predict(models[best], unseen)
    for report in (report_sets, report_five, report_fixed):
        report(unseen, predictions)


if __name__ == "__main__":
    for path in sorted(MODELS.glob("*.csv")):
        train(path)
