"""Training: first on a split, to report how well it does, and then on all the data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from nnlite import Batch, History, LastStep, Linear, NnliteError, Sequential
from nnlite.arrays import Array
from nnlite.errors import check_int

from .. import plots
from ..files.sensors import SensorSource
from ..metrics import classification, ratio
from ..model import BEST_WEIGHTS, LATEST_WEIGHTS, keep_on_interrupt, paper_of
from ..pipeline.audio import BANDS, MAGNITUDE
from ..pipeline.labelled import Piece
from ..pipeline.novelty import Novelty
from ..pipeline.splits import Split, groups_of
from ..pipeline.window_scorer import window_means
from ..pipeline.windows import class_of, fixed_batches, whole_windows
from ..report import Report, table
from .baselines import fit_baselines
from .data import GAP, Data, pieces_of, read_data, split
from .gate import learn_gate
from .model import Model
from .recipe import EPOCHS, Recipe, SensorRecipe, SoundRecipe
from .states import States, assign, missing_states

#: What a score on each kind of split leaves open.
NOT_TESTED = {
    "recording": "The recordings held out may be of the same machine or person as those trained "
    "on, so the score says nothing of another one. To test that, hold out whole ones with "
    "`group=PATTERN`.",
    "time": f"A class with no recording to spare is split by time, with a gap of {GAP:g} s. Its "
    "score says nothing of another day, job or machine; evaluate on a recording of one.",
    "none": "A class whose split is 'none' has too little data to spare, and is not validated.",
}


def train(
    data: Data,
    *,
    paper: bool = False,
    seed: int = 0,
    states: States | None = None,
    group: str | None = None,
    rate: float | None = None,
    epochs: int = EPOCHS,
    unknown: bool = True,
    gate: bool = True,
    cell: str | None = None,
    features: Sequence[str] | str | None = None,
    **reading: Any,
) -> Model:
    """Learn a machine's classes from sound or sensor logs. One class gives an anomaly detector.

    data: a folder with a folder for each class or with timed labels, or `Labelled` recordings.
    paper: 2048 Hz, the 38 features, 2 s windows, no augmentation, and no `unknown`.
    states: as {"idle": ["sleeping", "waiting"]}, where the class names do not say.
    group: a regular expression for the part of a file's name or path that names its machine or
        person. Validation then holds out whole ones.
    rate: in Hz. For sound, by default 16,000 or the lowest in the data. For logs, by default the
        lowest, and needed if they have no time column.
    unknown: False gives every sound a class, however unlike the training data it is.
    gate: False runs the network in silence too.
    cell, features: for sound; "gru" or "lstm", and some of "magnitude", "zcr", "mfcc", "delta",
        "delta2" and "mel".
    reading: `unlabelled`, the class of time without a label, which is otherwise left out;
        `channel`; and the fields of `LabelOptions`.

    The model's `report` gives its scores on validation data.
    """
    check_int("machine", "`epochs=`", epochs, 1, 10_000)
    check_int("machine", "`seed=`", seed, 0)
    recordings, classes = read_data(data, rate=rate, **reading)
    assigned = assign(classes, states)
    groups = groups_of([item.source.path for item in recordings], group) if group else None
    recipe: Recipe
    if any(isinstance(item.source, SensorSource) for item in recordings):
        if paper or cell or features:
            raise NnliteError("`paper=True`, `cell=` and `features=` are for sound, not for logs")
        recipe = SensorRecipe(recordings, classes, rate)
    else:
        make_recipe = paper_of("machine").Recipe if paper else SoundRecipe
        recipe = make_recipe(recordings, classes, rate, features, cell)
    if not unknown:
        recipe.novelty_features = 0
    if len(classes) == 1 and not recipe.novelty_features:
        raise NnliteError(
            f"the data have only the class {classes[0]!r}, and this model would give it to "
            "everything; add another class, or leave out `paper=True` and `unknown=False`"
        )

    pieces = pieces_of(recordings, classes, recipe.front)
    parts = split(pieces, recipe.front, seed, groups)
    measures = _class_means(recipe, pieces, len(classes), lambda frames: frames[..., :BANDS])
    magnitudes = [means[:, MAGNITUDE] for means in measures]
    settings = {
        "classes": classes,
        "pipeline": recipe.pipeline.settings(),
        "states": assigned,
        "features": recipe.features,
        "least_rate": recipe.least_rate,
        "baselines": fit_baselines(magnitudes, isinstance(recipe, SoundRecipe)),
        "training": {"paper": paper, "seed": seed, "cell": recipe.cell, "epochs": epochs},
    }
    model = Model(_network(recipe, parts.train, len(classes), seed), settings)
    model = model.with_scorer(novelty=_novelty(recipe, pieces, len(classes)))
    facts: dict[str, Any] = {"gate": None, "gate_would_catch": []}
    if recipe.confirms_gate is not None and len(classes) > 1:
        learnt, caught = learn_gate(measures, recipe.confirms_gate)
        facts["gate_would_catch"] = [classes[i] for i in caught]
        if gate and not caught:
            model = model.with_scorer(gate=learnt)
            share = learnt.is_quiet(*np.vstack(measures).T).mean()
            facts["gate"] = {"class": classes[learnt.label], "share": share}

    history, facts["validation"] = _fit(model, recipe, pieces, parts, epochs, seed)
    facts["classes"] = _class_rows(model, pieces, parts, facts["validation"])
    if groups:
        facts["held_out"] = sorted({groups[piece.recording] for piece in parts.valid})
    curves = {"training": partial(plots.training_curves, {"network": history})} if history else {}
    model.report = Report(facts, _text(model, facts), curves)
    return model


def _network(recipe: Recipe, pieces: Sequence[Piece], classes: int, seed: int) -> Sequential:
    if classes == 1:  # there is nothing to tell apart, so the smallest network will do
        return Sequential(LastStep(), Linear(recipe.sample(pieces).shape[1], 1))
    return recipe.network(pieces, classes, seed)


def _class_means(
    recipe: Recipe, pieces: Sequence[Piece], classes: int, values: Callable[[Array], Array]
) -> list[Array]:
    """For each class, the mean (windows, columns) over each window of `values` of its frames."""
    means: list[list[Array]] = [[] for _ in range(classes)]
    for piece in pieces:
        windows = np.array(whole_windows(piece, recipe.window))
        means[class_of(piece)].append(values(windows).mean(axis=1))
    return [np.concatenate(blocks) for blocks in means]


def _novelty(recipe: Recipe, pieces: Sequence[Piece], classes: int) -> Novelty | None:
    if not recipe.novelty_features:
        return None
    means = _class_means(recipe, pieces, classes, recipe.pipeline.network_input)
    return Novelty.fit([each[:, : recipe.novelty_features] for each in means])


def _fit(
    model: Model, recipe: Recipe, pieces: Sequence[Piece], parts: Split, epochs: int, seed: int
) -> tuple[History | None, dict[str, Any]]:
    """Train the model's network. Gives the history and the scores of the run on the split."""
    assert isinstance(model.net, Sequential)
    history, valid = None, fixed_batches(parts.valid, model.pipeline, recipe.window)
    if len(model.classes) > 1:
        with keep_on_interrupt(lambda: model, BEST_WEIGHTS if valid else LATEST_WEIGHTS):
            history = recipe.fit(model.net, parts.train, epochs, seed, valid)
    with keep_on_interrupt(lambda: model):
        scores = _validate(model, recipe, parts, valid)
        if history and valid:  # what was held out may be a class's only recording of some job
            recipe.fit(model.net, pieces, epochs, seed + 1)
    return history, scores


def answers(net: Sequential, batches: Sequence[Batch]) -> tuple[list[int], list[int]]:
    """The true class of each window, and the network's."""
    truth = [label for batch in batches for label in batch.targets]
    return truth, [label for x, _, lengths in batches for label in net(x, lengths).argmax(axis=1)]


def _validate(model: Model, recipe: Recipe, parts: Split, valid: Sequence[Batch]) -> dict[str, Any]:
    assert isinstance(model.net, Sequential)
    truth, found = answers(model.net, valid)
    scores = classification(truth, found, model.classes)
    classes_share_a_state = len(set(model.states.values())) < len(model.classes)
    if len(model.states) == len(model.classes) and classes_share_a_state:
        state = np.array(list(model.states.values()))
        scores["state_accuracy"] = ratio(np.sum(state[truth] == state[found]), len(truth))
    novelty = _novelty(recipe, parts.train, len(model.classes))
    if novelty and valid:
        anomaly = [novelty.score(window_means(x, lengths)) for x, _, lengths in valid]
        scores["unknown"] = np.mean(np.concatenate(anomaly) > 1)
    return scores


def _class_rows(
    model: Model, pieces: Sequence[Piece], parts: Split, scores: dict[str, Any]
) -> list[dict[str, Any]]:
    rows = []
    for label, name in enumerate(model.classes):
        own = [piece for piece in pieces if class_of(piece) == label]
        frames = sum(len(piece.frames) for piece in own)
        row = {
            "class": name,
            "state": model.states.get(name),
            "seconds": round(frames * model.pipeline.front.timing.period),
            "recordings": len({piece.recording for piece in own}),
            "validation split": parts.how[label],
            "recall": scores["per_class"][name]["recall"],
        }
        rows.append(row)
    return rows


def _text(model: Model, facts: dict[str, Any]) -> str:
    scores, several = facts["validation"], len(model.classes) > 1
    splits = {row["validation split"] for row in facts["classes"]}
    lines = [table(facts["classes"]), ""]
    if not several:
        lines.append(f"With one class this is an anomaly detector: {model.classes[0]}, or unknown.")
    if "held_out" in facts:
        lines.append(f"Held out for validation: {', '.join(facts['held_out']) or 'nothing'}.")
    if several and splits != {"none"}:
        accuracy = f"{scores['accuracy']:.3f}"
        if "state_accuracy" in scores:
            accuracy += f" ({scores['state_accuracy']:.3f} by state)"
        lines.append(f"Validation accuracy {accuracy}, on windows before smoothing.")
    if "unknown" in scores:
        lines.append(f"{scores['unknown']:.1%} of the validation windows would have been unknown.")
    if splits != {"none"}:
        lines.append("The saved model has since learnt from the validation data too.")
    lines += [text for kind, text in NOT_TESTED.items() if kind in splits]
    if facts["gate"]:
        name, share = facts["gate"]["class"], facts["gate"]["share"]
        lines.append(f"The gate takes silence as {name}: {share:.0%} of this data.")
    elif facts["gate_would_catch"]:
        caught = ", ".join(facts["gate_would_catch"])
        lines.append(f"The gate is off, since it would also catch {caught}.")
    if several:
        lines.append(missing_states(model.classes, model.states))
    return "\n".join(lines).rstrip()
