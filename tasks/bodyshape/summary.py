"""The report on a table's types, written for a pattern maker."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import History

from .. import plots
from ..files.text import one_line
from ..report import Report, Row, table
from . import clusters, figures
from .measures import needed

if TYPE_CHECKING:
    from .study import Study

SHOWN = 40  # screened rows in the text
REGION = 30  # more measures than this are hardly of one body region
STABLE = 0.75


def screened_text(screened: Sequence[Row]) -> list[str]:
    """The paragraphs that list screened rows; none if there are none."""
    if not screened:
        return []
    rows = [
        {name: row[name] for name in ("line", "id") if name in row}
        | {"row": "left out" if row["left_out"] else "kept without it", "reason": row["reason"]}
        for row in sorted(screened, key=lambda row: not row["left_out"])[:SHOWN]
    ]
    more = f"And {len(screened) - SHOWN} more; the JSON results list them all."
    return ["## Screened rows", table(rows), *[more] * (len(screened) > SHOWN)]


def describe_types(study: Study, seed: int) -> list[dict[str, Any]]:
    """Each type's size, stability, centre and most typical person, in the table's own units."""
    k, names = len(study.names), needed(study.indicators, study.catalogue.formulas)
    values = study.measured.matrix(names)[study.rows]
    centres, away = (
        clusters.means(values, study.types, k),
        clusters.distances(study.z, study.centres),
    )
    rng = np.random.default_rng(seed)
    stability = [None] * k if study.label else clusters.stability(study.z, study.centres, rng)
    found = []
    for t, name in enumerate(study.names):
        members = np.flatnonzero(study.types == t)
        typical = members[away[members, t].argmin()]
        found.append({
            "name": name,
            "people": len(members),
            "share": len(members) / len(study.rows),
            "stability": stability[t],
            "centre": dict(zip(names, centres[t], strict=True)),
            "typical": study.people.identify(study.rows[typical]),
            "typical_values": dict(zip(names, values[typical], strict=True)),
        })  # fmt: skip
    return found


def _by_type(types: Sequence[Row], part: str) -> str:
    """Measures down, types across; each measure to about four significant digits."""
    rows = []
    for name in types[0][part]:
        values = [row[part][name] for row in types]
        digits = int(np.clip(3 - np.floor(np.log10(max(*map(abs, values), 1e-9))), 0, 6))
        cells = {
            f"type {row['name']}": f"{v:.{digits}f}" for row, v in zip(types, values, strict=True)
        }
        rows.append({"measure": name} | cells)
    return table(rows)


def _types_text(study: Study, types: Sequence[Row]) -> list[str]:
    rows = [
        {"type": row["name"], "people": row["people"], "share": f"{row['share']:.1%}"}
        | ({} if study.label else {"stability": row["stability"]})
        | {"most typical person": ", ".join(f"{k} {v}" for k, v in row["typical"].items())}
        for row in types
    ]
    text = ["## Types", table(rows, 2)]
    if not study.label:
        weak = [row["name"] for row in types if row["stability"] < STABLE]
        text.append(
            "Stability is how much of a type comes back, from 0 to 1, when the people are "
            f"resampled and typed afresh ({clusters.RESAMPLES} times). "
            + (
                f"Under {STABLE}, as for type {', '.join(weak)}, another sample would put the "
                "borders elsewhere: measure more people, or try other indicators."
                if weak
                else f"All are at least {STABLE}: another sample would give much the same types."
            )
        )
    text += ["### Centres: each type's mean, in the table's units", _by_type(types, "centre")]
    return [*text, "### The most typical people", _by_type(types, "typical_values")]


def _measures_text(study: Study) -> list[str]:
    rows = [
        {"group": row["group"], "measure": row["measure"], "mean r²": row["mean_r2"]}
        | {"indicator": "yes" if row["indicator"] else ""}
        for row in study.groups.rows(study.indicators)
    ]
    rule = "You chose the indicators." if study.choices.indicators else (
        "A group's indicator says most about the others: it has the largest mean r²."
    )  # fmt: skip
    text = ["## Indicators", f"Measures in one group rise and fall together. {rule}", table(rows)]
    if len(rows) > REGION and not study.choices.columns:
        text.insert(1, f"All {len(rows)} measures were used. For one body region, give --columns.")
    reasons = defaultdict(list)
    for name, why in study.left_out.items():
        reasons[why].append(one_line(name) or "(no name)")
    if reasons:
        lines = [f"- {', '.join(names)}: {why}" for why, names in reasons.items()]
        text += ["### Columns left out", "\n".join(lines), "To use one, list it in --columns."]
    return text


def _anova_text(study: Study) -> list[str]:
    rows: dict[str, dict[str, Any]] = {name: {"indicator": name} for name in study.indicators}
    for test in study.anova:
        k, p = test["types"], "< 0.001" if test["p"] < 0.001 else f"{test['p']:.3f}"
        rows[test["indicator"]] |= {f"F, {k} types": test["F"], f"p, {k} types": p}
    text = "The larger F, the more an indicator differs between the types. "
    if not study.distinct:
        text += f"With {len(study.names)} types, some indicator does not differ at p < 0.05. "
    elif not (study.label or study.choices.types):
        text += f"{len(study.names)} types are the fewest at which every p is under 0.05. "
    if not study.label:
        text += "The types were made to differ, so p describes them and does not prove them real."
    return ["## ANOVA", table(list(rows.values()), 1), text.strip()]


def study_report(study: Study, seed: int) -> Report:
    """The types, the indicators, the ANOVA and what was screened."""
    types = describe_types(study, seed)
    data = {
        "rows": len(study.people),
        "people": len(study.rows),
        "indicators": study.indicators,
        "types": types,
        "groups": study.groups.rows(study.indicators),
        "anova": study.anova,
        "left_out": study.left_out,
        "screened": study.screened,
    }
    text = [*_types_text(study, types), *_anova_text(study), *_measures_text(study)]
    drawn = {"types": partial(figures.scatter, study)}
    if len(study.groups.names) > 1:
        drawn["dendrogram"] = partial(figures.dendrogram, study)
    return Report(data, "\n\n".join([*text, *screened_text(study.screened)]), drawn)


def headline(study: Study) -> str:
    """One sentence on what was typed, and by what."""
    return one_line(
        f"{len(study.rows)} of {len(study.people)} people in {len(study.names)} types, "
        f"by {', '.join(study.indicators)}."
    )


def training_report(study: Study, scores: Report, history: History, seed: int) -> Report:
    """The study's report, with the classifier's `scores` on the people kept for testing."""
    found, tested = study_report(study, seed), int(np.sum(scores["confusion"]))
    text = [
        f"# Body-shape types in {one_line(study.path.name)}",
        f"{headline(study)} The classifier is right for {scores['accuracy']:.1%} of the {tested} "
        "people kept out of its training.",
        found.text,
        "## The classifier on the people kept back",
        "A type's recall is its accuracy: the share of its people who are typed rightly.",
        scores.text,
    ]
    facts = {"test_people": tested, "training_seconds": history.seconds, "seed": seed}
    curve = {"training": partial(plots.training_curves, {"LSTM": history})}
    return Report(scores | found | facts, "\n\n".join(text), found.figures | scores.figures | curve)
