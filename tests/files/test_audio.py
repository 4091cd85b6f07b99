import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nnlite import NnliteError
from nnlite.tasks.files.audio import Recording

SQUARE = np.tile([0.5, -0.5], 500)


@pytest.fixture
def wav(tmp_path):
    soundfile.write(tmp_path / "a.wav", SQUARE, 8000)
    return tmp_path / "a.wav"


def patch(path, offset, data):
    content = bytearray(path.read_bytes())
    content[offset : offset + len(data)] = data
    path.write_bytes(content)


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize(
    "coding", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
)
def test_half_of_full_scale_reads_a_half(wav, container, coding):
    soundfile.write(wav, SQUARE, 8000, coding, format=container)
    assert_allclose(Recording(wav).read(8000), SQUARE, atol=0.02 if "LAW" in coding else 0)


def test_channels_are_averaged(wav):
    soundfile.write(wav, np.column_stack([SQUARE, 0 * SQUARE, SQUARE / 2]), 8000)
    assert_allclose(Recording(wav).read(8000), SQUARE / 2)


def test_resampling_filters_and_keeps_the_clock(wav):
    t = np.arange(441_000) / 44_100
    soundfile.write(wav, 0.4 * np.sin(2 * np.pi * 11_000 * t) + 0.5 * (t > 9), 44_100)
    x = Recording(wav).read(16_000)
    assert len(x) == 160_000
    assert np.abs(x[1000:140_000]).max() < 1e-3
    assert np.argmax(x[1000:] > 0.25) + 1000 == pytest.approx(144_000, abs=1)


def test_a_truncated_file_gives_its_whole_frames(wav):
    wav.write_bytes(wav.read_bytes()[:-501])
    assert len(Recording(wav).read(8000)) == 749
    patch(wav, 40, struct.pack("<I", 2**32 - 1))
    assert len(Recording(wav).read(8000)) == 749


def test_a_recorder_that_died_is_named(wav):
    patch(wav, 40, bytes(4))
    with pytest.raises(NnliteError, match=r"a\.wav: .*no samples.*-ignore_length"):
        Recording(wav).read(8000)


def test_another_codec_is_named(wav):
    patch(wav, 20, struct.pack("<H", 0x161))
    with pytest.raises(NnliteError, match="codec is WMA"):
        Recording(wav)


def test_nan_is_placed(wav):
    soundfile.write(wav, np.r_[np.zeros(200_000), np.nan], 8000, "FLOAT")
    with pytest.raises(NnliteError, match=r"a\.wav: sample 200000 is nan"):
        Recording(wav).read(8000)


@settings(max_examples=5 * settings().max_examples)
@given(offset=st.integers(0, 50), junk=st.binary(min_size=1, max_size=4))
def test_a_damaged_header_reads_or_is_refused(wav, offset, junk):
    soundfile.write(wav, SQUARE, 8000)
    patch(wav, offset, junk)
    try:
        assert np.isfinite(Recording(wav).read(16_000)).all()
    except NnliteError as error:
        assert "a.wav" in str(error)


def test_other_projects_test_files(real_data):
    refused = set()
    for path in real_data.glob("wav-formats/*/*.wav"):
        try:
            recording = Recording(path)
            assert (
                len(recording.read(recording.rate)) == round(recording.seconds * recording.rate) > 0
            )
        except NnliteError:
            refused.add(path.stem.rpartition("-")[2])
    assert refused <= {"data", "chunk", "inconsistent", "36bit", "45bit", "53bit", "64bit"}
