"""The demo: types of 230 synthetic people, and the types of five new ones."""

from ..report import Report, table
from .synthetic import CHOICES, synthesize
from .training import train


def demo(seed: int = 0) -> Report:
    """Train on a synthetic survey and type five new synthetic people. Its plot shows the types."""
    model = train(synthesize(seed=seed), seed=seed, names=["flat", "ordinary", "full"], **CHOICES)
    customers = model.predict(synthesize(people=5, seed=seed + 1))
    rows = [
        {"id": row["id"], "type": row["label"], "probability": row["probability"]}
        for row in customers
    ]
    report = model.report
    assert report is not None
    return Report(
        report | {"synthetic": True, "customers": customers},
        f"{report.text}\n\n## Five new synthetic customers\n\n{table(rows)}",
        report.figures,
    )
