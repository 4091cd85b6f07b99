"""The report on a table's types, written for a pattern maker. It knows people only by line."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..files.text import one_line
from ..report import Report, Row, table
from . import clusters, figures
from .measures import needed
from .study import SIGNIFICANCE, Study

REGION = 30  # more measures than this are hardly of one body region
STABLE = 0.75


def study_report(study: Study, seed: int) -> Report:
    """The types, the ANOVA, the indicators and what was screened."""
    types = _describe_types(study, seed)
    groups = [
        {
            "group": n,
            "measure": m,
            "mean_r2": study.groups.score[m],
            "indicator": m in study.indicators,
        }
        for n, members in enumerate(study.groups.members, 1)
        for m in members
    ]
    anova = [
        {"types": count, "indicator": name, "F": f[i], "p": p[i]}
        for count, (f, p) in study.anova.items()
        for i, name in enumerate(study.indicators)
    ]
    results = {
        "rows": len(study.people),
        "people": len(study.rows),
        "indicators": study.indicators,
        "units": {name: unit for name, unit in study.measured.units.items() if unit},
        "types": types,
        "groups": groups,
        "anova": anova,
        "left_out": study.left_out,
        "screened": study.screened,
    }
    text = [
        one_line(
            f"{len(study.rows)} of {len(study.people)} people in {len(study.names)} types, "
            f"by {', '.join(study.indicators)}."
        ),
        *_types_text(study, types),
        *_anova_text(study, anova),
        *_measures_text(study, groups),
        *screened_text(study.screened),
    ]
    pictures = {"types": partial(figures.scatter, study)}
    if len(groups) > 1:
        pictures["dendrogram"] = partial(figures.dendrogram, study)
    return Report(results, "\n\n".join(text), pictures)


def _describe_types(study: Study, seed: int) -> list[dict[str, Any]]:
    """Each type's size, stability, mean and median, and the line of its most typical person."""
    names = needed(study.indicators, study.catalogue.formulas)
    values = study.measured.matrix(names)[study.rows]
    distances = clusters.distances(study.z, study.centres)
    stability: Any = [None] * len(study.names)
    if not study.label_column:
        stability = clusters.stability(study.z, study.centres, np.random.default_rng(seed))
    types = []
    for t, name in enumerate(study.names):
        members = study.types == t
        typical = study.rows[members][distances[members, t].argmin()]
        description = {
            "name": name,
            "people": members.sum(),
            "share": members.mean(),
            "stability": stability[t],
            "centre": dict(zip(names, values[members].mean(axis=0), strict=True)),
            "typical": {"line": study.people.table.lines[typical]},
            "typical_values": dict(zip(names, np.median(values[members], axis=0), strict=True)),
        }
        types.append(description)
    return types


def _types_text(study: Study, types: Sequence[Row]) -> list[str]:
    rows = [
        {
            "type": each["name"],
            "people": each["people"],
            "share": f"{each['share']:.1%}",
            "stability": each["stability"],
            "most typical person": f"line {each['typical']['line']}",
        }
        for each in types
    ]
    centres = [
        {"measure": name, "unit": study.measured.units[name]}
        | {f"type {each['name']}": f"{each['centre'][name]:#.4g}".rstrip(".") for each in types}
        for name in types[0]["centre"]
    ]
    text = ["## Types", table(rows, 2)]
    if not study.label_column:
        text.append(
            "Stability is how much of a type comes back, from 0 to 1, when the people are "
            f"resampled and typed afresh. Under {STABLE}, another sample would put the borders "
            "elsewhere: measure more people, or try other indicators."
        )
    return [*text, "### Centres: each type's mean", table(centres)]


def _anova_text(study: Study, anova: Sequence[Row]) -> list[str]:
    rows: dict[str, dict[str, Any]] = {name: {"indicator": name} for name in study.indicators}
    for test in anova:
        p = "< 0.001" if test["p"] < 0.001 else f"{test['p']:.3f}"
        rows[test["indicator"]][f"F, {test['types']} types"] = test["F"]
        rows[test["indicator"]][f"p, {test['types']} types"] = p
    count = len(study.names)
    text = "The larger F, the more an indicator differs between the types."
    if any(test["p"] >= SIGNIFICANCE for test in anova if test["types"] == count):
        text += f" With {count} types, some indicator does not differ at p < {SIGNIFICANCE}."
    elif not (study.label_column or study.choices.types):
        text += f" {count} types are the fewest at which every p is under {SIGNIFICANCE}."
    if not study.label_column:
        text += " The types were made to differ, so p describes them and does not prove them real."
    return ["## ANOVA", table(list(rows.values()), 1), text]


def _measures_text(study: Study, groups: Sequence[Row]) -> list[str]:
    text = "Measures in one group rise and fall together. "
    if study.choices.indicators:
        text += "You chose the indicators."
    else:
        text += "A group's indicator says most about the others: it has the largest mean r²."
    if len(groups) > REGION and not study.choices.columns:
        text += f" All {len(groups)} measures were used; for one body region, give `columns=`."
    rows = [{**row, "indicator": "yes" if row["indicator"] else ""} for row in groups]
    paragraphs = ["## Indicators", text, table(rows)]
    by_reason = defaultdict(list)
    for name, why in study.left_out.items():
        by_reason[why].append(one_line(name) or "(no name)")
    if by_reason:
        lines = "\n".join(f"- {', '.join(names)}: {why}" for why, names in by_reason.items())
        paragraphs += ["### Columns left out", lines, "To use one, list it in `columns=`."]
    return paragraphs


def screened_text(screened: Sequence[Row]) -> list[str]:
    """The paragraphs that list every screened row, those with one fault together."""
    lines = defaultdict(list)
    for row in sorted(screened, key=lambda row: not row["left_out"]):
        outcome = "Left out" if row["left_out"] else "Kept without the value"
        lines[f"- {outcome}, as {one_line(row['reason'])}"].append(str(row["line"]))
    items = [f"{what}: line {', '.join(where)}" for what, where in lines.items()]
    return ["## Screened rows", "\n".join(items)] if items else []
