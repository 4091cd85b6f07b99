"""Finding recordings, so that no stretch of sound is counted twice."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .. import progress
from .audio import NEED_CONVERTING, SUFFIXES, Recording, fingerprint
from .clips import origin_of
from .finding import Inputs, as_paths, find_files
from .pairing import label_files, paired_files

#: Two files are compared by this many of their first samples, at this rate in Hz.
COMPARED, COMPARED_RATE = 1 << 17, 8000
ALIKE = 0.9  # the least correlation of a recording with its lossy copy
PADDING = 0.3  # seconds by which an encoder may lengthen one


def find_audio(inputs: Inputs, *, labelled: bool = False) -> list[Path]:
    """The recordings that are named, or that lie at any depth in named folders.

    A link to a recording, or its copy in another format, counts once. A clip that nnlite cut is
    passed over if its own recording is there, or if its folder was searched for whole recordings.
    In `labelled` data, which is to train or score on, only the first holds, and only for a clip
    without a label file.
    """
    named = as_paths(inputs)
    found = find_files(named, SUFFIXES + NEED_CONVERTING, "audio")
    return _without_copies(_without_clips(named, found, labelled))


def _without_clips(named: list[Path], paths: list[Path], labelled: bool) -> list[Path]:
    origins = {path: origin_of(path) for path in paths}
    clips = {path: origin.recording for path, origin in origins.items() if origin}
    whole = [path for path in paths if path not in clips]
    if not (clips and whole):
        return paths
    present = set()
    for path in whole:
        with suppress(OSError):  # it is refused when it is read
            present.add(fingerprint(path))
    passed = {clip for clip, recording in clips.items() if recording in present}
    if labelled:
        paired = paired_files(paths, label_files(paths, named))
        passed = {clip for clip in passed if not paired[clip]}
    else:
        searched = {folder for path in whole for folder in path.parents} & set(named)
        passed |= {clip for clip in clips if searched & set(clip.parents)}
    if passed:
        progress.say(f"passed over {progress.counted(len(passed), 'clip')} that nnlite cut")
    return [path for path in paths if path not in passed]


def _without_copies(paths: list[Path]) -> list[Path]:
    """Of files with one name and sound, that in the format that comes first in SUFFIXES."""
    order = {suffix: i for i, suffix in enumerate(SUFFIXES)}
    by_name: defaultdict[str, list[Path]] = defaultdict(list)
    for path in sorted(paths, key=lambda path: order.get(path.suffix.lower(), len(order))):
        by_name[path.stem.lower().removesuffix(".wav")].append(path)  # as in a.wav.flac
    copies = set()
    for namesakes in by_name.values():
        best = [path for path in namesakes if path.suffix.lower() == namesakes[0].suffix.lower()]
        for path in namesakes[len(best) :]:
            beside = [other for other in best if other.parent == path.parent]
            original = next((each for each in beside or best if _sound_alike(each, path)), None)
            if original:
                progress.warn(f"{path}: it is a copy of {original}, so only that is read")
                copies.add(path)
    return [path for path in paths if path not in copies]


def _sound_alike(first: Path, second: Path) -> bool:
    try:
        recordings = Recording(first), Recording(second)
        if abs(recordings[0].seconds - recordings[1].seconds) > PADDING:
            return False
        a, b = map(_beginning, recordings)
    except NnliteError:
        return False  # it is refused when it is read
    # The best correlation at any delay, since an encoder may add one.
    size = 2 * COMPARED
    correlation = np.fft.irfft(np.fft.rfft(a, size) * np.fft.rfft(b, size).conj())
    return bool(correlation.max() >= ALIKE * np.linalg.norm(a) * np.linalg.norm(b))


def _beginning(recording: Recording) -> Array:
    samples = np.empty(0)
    for block in recording.blocks(COMPARED_RATE):
        samples = np.append(samples, block)[:COMPARED]
        if len(samples) == COMPARED:
            break
    return samples - samples.mean() if len(samples) else samples
