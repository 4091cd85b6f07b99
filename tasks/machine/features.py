"""The front end and the input stages that give the network a machine's named sound features."""

from __future__ import annotations

from collections.abc import Sequence

from nnlite import NnliteError, dsp
from nnlite.errors import check_choice

from ..pipeline.audio import BANDS, CROSSINGS, MAGNITUDE, Cepstrum, Measured, Mel
from ..pipeline.inputs import RelativeLog, Select
from ..pipeline.parts import Stage

CEPSTRAL = ("mfcc", "delta", "delta2")
NAMES = ("magnitude", "zcr", *CEPSTRAL, "mel")


def checked_names(names: Sequence[str] | str) -> list[str]:
    """Names of features, as a list or as "a,b", in the order of NAMES."""
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",")]
    for name in names or [""]:
        check_choice("machine", "each of `features=`", name, NAMES)
    if "mel" in names and set(names) & set(CEPSTRAL):
        raise NnliteError("machine: `features=` takes mel or the MFCCs made of it, not both")
    return [name for name in NAMES if name in names]


def front_end(rate: int, preset: dsp.Preset, names: Sequence[str], threshold: float) -> Measured:
    """Frames that hold those features. `threshold` is that of the zero crossings."""
    spectrum = Mel if "mel" in names else Cepstrum
    return Measured(spectrum(rate, preset), threshold)


def input_stages(preset: dsp.Preset, names: Sequence[str]) -> tuple[Stage, ...]:
    """The stages that pick the named features from such frames."""
    columns = {"magnitude": range(MAGNITUDE, CROSSINGS), "zcr": range(CROSSINGS, BANDS)}
    for order, name in enumerate(CEPSTRAL):
        first = BANDS + order * preset.n_coefficients
        columns[name] = range(first, first + preset.n_coefficients)
    columns["mel"] = range(BANDS, BANDS + preset.n_filters + 1)  # the level follows the bands
    select = Select(tuple(column for name in names for column in columns[name]))
    if "mel" in names:
        return RelativeLog(BANDS, preset.log_floor), select
    return (select,)
