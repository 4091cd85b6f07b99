"""From captures to occupied intervals."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnlite import NnliteError
from nnlite.files import PathLike

from ..files import sigmf
from ..files.iq import Capture, Source, Sources, sources
from ..files.outputs import check_output
from ..files.text import one_line
from ..parallel import each_file
from ..pipeline.prediction import is_standard_input
from ..report import Predictions, Row
from .model import Model
from .scan import Scan

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure


class Scans(Predictions, list[Scan]):
    """A list with a `Scan` for each capture. Its records are their occupied intervals.

    The scan of a live stream runs while its records are read.
    """

    columns = ("file", "start", "end", "label")

    def __init__(self, scans: list[Scan], several: bool = False) -> None:
        list.__init__(self, scans)
        self.live = any(scan.capture.live for scan in scans)
        self._several = several  # inputs were given, though only one may have been readable

    def __iter__(self) -> Iterator[Scan]:
        """Over the scans, as a list is; other predictions iterate over their records."""
        return list.__iter__(self)

    def records(self) -> Iterator[Row]:
        for scan in self:
            has_run = scan.count > 0
            yield from map(scan.record, scan.found if has_run else scan.spans())

    def lines(self) -> Iterator[str]:
        for row in self.records():
            line = f"{row['start']:.6f}\t{row['end']:.6f}\t{row['label']}"
            yield f"{one_line(row['file'])}\t{line}" if self._several else line

    def summary(self) -> str:
        return "\n".join(one_line(repr(scan)) for scan in self)

    def plot(self) -> Figure:
        from .figures import scans

        return scans(self)

    def save(self, path: PathLike, kind: str | None = None) -> None:
        """Write the intervals; to NAME.sigmf-meta, as the annotations of the one capture."""
        path = Path(path)
        check_output(path, "records", [scan.capture.layout.file for scan in self])
        if path.name.lower().endswith((sigmf.META, sigmf.DATA, *sigmf.ARCHIVES)):
            self._save_annotations(path, kind)
        else:
            super().save(path, kind)

    def _save_annotations(self, path: Path, kind: str | None) -> None:
        if kind or self._several or path.suffix.lower() != sigmf.META:
            raise NnliteError(
                f"{path}: SigMF annotations are of one capture, and go into NAME.sigmf-meta; give "
                "one capture and that name, without asking for JSON or CSV"
            )
        list(self.records())  # a live scan runs to its end
        (scan,) = self
        capture, band = scan.capture, None
        if scan.model.channel:  # its edges are in units of the sample rate, and SigMF's in Hz
            centre, rate = capture.centre or 0, capture.known_rate()
            band = [round(centre + edge * rate, 3) for edge in scan.model.channel]
        is_file = capture.count and capture.array is None
        sigmf.write(path, capture.layout, capture.chunks() if is_file else None, scan.found, band)


def _scan(
    model: Model, format: str | None, rate: float | None, options: dict[str, Any], source: Source
) -> Scan:
    capture = Capture(source, format, rate)
    capture.known_rate()  # an unknown rate is refused before the work
    scan = Scan(model, capture, **options)
    if not capture.live:
        list(scan.spans())  # runs it now, on the worker
    return scan


def predict(
    model: Model,
    inputs: Sources,
    *,
    pf: float | None = None,
    band: tuple[float, float] | None = None,
    format: str | None = None,
    rate: float | None = None,
    int8: bool = False,
    plot: bool = False,
    executor: Executor | None = None,
    failures: list[NnliteError] | None = None,
) -> Scans:
    """A `Scan`, with `intervals` in seconds and `duty_cycle`, for each capture in turn.

    inputs: files, folders or complex arrays (samples,), or "-" for standard input.
    format, rate: as for `Capture`.
    pf: the false-alarm probability of a decision, in place of the model's own.
    band: (low, high) in Hz, to sense one channel.
    int8: answer as the integer export does; see `Model.quantized`.
    plot: keep what the plot needs; without it, drawing reads the capture again.
    failures: a list that takes the errors of single files.
    A capture whose noise is not the model's is refused, with a request for calibration.
    """
    Model.check(model)
    model = model.with_pf(pf).quantized(int8)
    work = partial(_scan, model, format, rate, {"band": band, "plot": plot})
    items = sources(inputs)
    if is_standard_input(items):
        return Scans([work("-")])
    scans = [scan for _, scan in each_file(work, items, failures, executor)]
    return Scans(scans, several=len(items) > 1)
