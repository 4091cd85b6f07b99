import io
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nnlite import NnliteError
from nnlite.tasks.files.audio import Recording
from nnlite.tasks.files.clips import CutClips, cut_clips
from nnlite.tasks.files.recordings import find_audio
from nnlite.tasks.files.samples import Mixer
from nnlite.tasks.files.wav import data_extent

SQUARE = np.tile([0.5, -0.5], 500)
RATE = 16_000


def noise(seconds, seed=0):
    """Noise that stops for every other half second, which varies an MP3's bit rate."""
    x = np.random.default_rng(seed).normal(0, 0.1, seconds * RATE)
    return np.convolve(x, np.ones(4) / 4, "same") * (np.arange(len(x)) % RATE < RATE / 2)


def encoded(samples, kind, rate=RATE, **options):
    soundfile.write(file := io.BytesIO(), samples, rate, format=kind, **options)
    return file.getvalue()


def read(path, content):
    path.write_bytes(content)
    recording = Recording(path)
    return recording.read(recording.rate)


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


@pytest.mark.parametrize("kind", ["WAV", "RF64", "FLAC", "MP3", "OGG", "AIFF", "AU", "W64"])
def test_a_truncated_file_gives_what_it_has_and_a_warning(tmp_path, capfd, kind):
    content = encoded(noise(8), kind)
    whole = read(tmp_path / "a", content)
    assert not capfd.readouterr().err
    part = read(tmp_path / "a", content[: len(content) * 3 // 4])
    assert 4 < len(part) / RATE < 6.5
    assert_allclose(part, whole[: len(part)], atol=1e-6)
    (line,) = capfd.readouterr().err.splitlines()
    assert "short" in line


def test_damage_in_the_middle_is_refused(tmp_path):
    content = bytearray(encoded(noise(20), "FLAC"))
    content[100_000:101_000] = bytes(1000)
    with pytest.raises(NnliteError, match="damaged after"):
        read(tmp_path / "a.flac", content)


LIST = b"LIST" + struct.pack("<I", 12) + b"INFOISFT\0\0\0\0"


@pytest.mark.parametrize("size", [0, 100, 1980, 2000, 2**31 - 1, 2**32 - 1])
@pytest.mark.parametrize("tail", [b"", LIST])
def test_all_samples_are_read_whatever_the_header_counts(wav, capsys, size, tail):
    patch(wav, 4, struct.pack("<I", min(36 + size, 2**32 - 1)))
    patch(wav, 40, struct.pack("<I", size))
    assert_allclose(read(wav, wav.read_bytes() + tail), SQUARE)
    assert Recording(wav).seconds == 0.125
    assert ("miscounts" in capsys.readouterr().err) == (size != 2000)


def test_a_size_that_wrapped_past_4_gib(wav, monkeypatch):
    monkeypatch.setattr("nnlite.tasks.files.wav.WRAP", 1500)
    monkeypatch.setattr("nnlite.tasks.files.wav.LONGEST_PART", 701)
    patch(wav, 40, struct.pack("<I", 500))
    assert_allclose(read(wav, wav.read_bytes() + b"abcd\2\0\0\0xy"), SQUARE)
    assert data_extent(wav) == (44, 2000)


def test_an_aiff_that_counts_too_little_is_refused(tmp_path):
    content = encoded(noise(1)[:1000], "AIFF") + bytes(50_000)
    with pytest.raises(NnliteError, match=r"counts only|cannot read"):
        read(tmp_path / "a.aiff", content)


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "MP3", "OGG"])
def test_files_joined_end_to_end(tmp_path, capfd, kind):
    pieces = [encoded(noise(2, seed), kind) for seed in range(3)]
    expected = np.concatenate([read(tmp_path / "a", piece) for piece in pieces])
    if kind == "MP3":
        pieces = [b"ID3\3\0\0\0\0\0\4\0\0\0\0" + x + b"TAG".ljust(128) for x in pieces]
    assert_allclose(read(tmp_path / "a", b"".join(pieces)), expected, atol=1e-6)
    assert (Recording(tmp_path / "a").seconds, capfd.readouterr().err) == (6, "")
    with pytest.raises(NnliteError, match="several recordings joined"):
        read(tmp_path / "a", pieces[0] + encoded(noise(1), kind, 8000))


@pytest.mark.parametrize(("rate", "channels"), [(16_000, 1), (44_100, 2)])
def test_a_variable_bit_rate_loses_no_samples(tmp_path, capfd, rate, channels):
    samples = np.tile(noise(20)[:, None], channels)
    content = encoded(samples, "MP3", rate, bitrate_mode="VARIABLE", compression_level=0.5)
    expected = soundfile.read(io.BytesIO(content), always_2d=True)[0].mean(axis=1)
    assert_allclose(read(tmp_path / "a.mp3", content), expected, atol=1e-6)
    without_xing = content[content.index(content[:2], 150) :]
    assert 0 <= len(read(tmp_path / "a.mp3", without_xing)) - len(expected) < 3 * 1152
    assert not capfd.readouterr().err


def test_flac_with_a_tag_or_a_wrong_count(tmp_path):
    content = bytearray(encoded(noise(2), "FLAC"))
    expected = read(tmp_path / "a.flac", content + b"TAG".ljust(128))
    for counted in (0, 5000, 31_999):
        content[22:26] = counted.to_bytes(4)  # the number of samples
        assert_allclose(read(tmp_path / "a.flac", content), expected)
        assert Recording(tmp_path / "a.flac").seconds == 2


ID3 = b"ID3\3\0\0\0\0\0\4\0\0\0\0"


@pytest.mark.parametrize(
    ("kind", "before"), [("WAV", ID3), ("FLAC", ID3), ("MP3", bytes(300)), ("MP3", b"\xffcut")]
)
def test_what_stands_before_the_header_hides_nothing(tmp_path, capfd, kind, before):
    for count in (1, 2):
        content = before + encoded(noise(2), kind) * count
        assert len(read(tmp_path / f"a.{kind}", content)) == count * 2 * RATE
    assert not capfd.readouterr().err


@pytest.mark.parametrize("signs", [(1, -1), (-1, 1)])
def test_wiring_that_changes_in_a_recording(signs):
    x, mixer = noise(2), Mixer("stream")
    for sign in signs:
        assert_allclose(mixer.push(np.c_[x, sign * x]), x, atol=1e-6)


@pytest.mark.parametrize("gain", [-1, -0.5])
def test_an_inverted_channel_does_not_cancel(tmp_path, gain):
    x = noise(2)
    stereo = np.c_[x, gain * x]
    expected = x * (1 - gain) / 2
    assert_allclose(read(tmp_path / "a.wav", encoded(stereo, "WAV")), expected, atol=1e-4)
    mixer = Mixer("stream")
    chunks = [mixer.push(chunk) for chunk in np.split(stereo, 100)]
    assert_allclose(np.concatenate(chunks), expected, atol=1e-6)


def test_unrelated_channels_are_only_averaged_and_one_can_be_chosen(wav):
    stereo = np.c_[noise(2, 1), noise(2, 2)]
    assert_allclose(read(wav, encoded(stereo, "WAV")), stereo.mean(axis=1), atol=1e-4)
    assert_allclose(Recording(wav, channel=2).read(RATE), stereo[:, 1], atol=1e-4)
    with pytest.raises(NnliteError, match=r"channel.*from 1 to 2"):
        Recording(wav, channel=3)


def test_floats_that_were_never_scaled_are_refused(wav):
    assert read(wav, encoded(noise(1) * 40, "WAV", subtype="FLOAT")).max() > 4
    for samples in (noise(1) * 32768, np.round(noise(1) * 40)):
        with pytest.raises(NnliteError, match="far beyond full scale"):
            read(wav, encoded(samples, "WAV", subtype="FLOAT"))


def test_a_triggered_audiomoth_file_is_refused(tmp_path):
    path, sound = tmp_path / "20240517_083000T.WAV", np.int16(noise(1) * 30_000)
    assert len(read(path, encoded(sound, "WAV"))) == RATE
    silence = np.int16([1, -1, 1] + [-1] * 29 + [0] * 224)
    with pytest.raises(NnliteError, match="triggered AudioMoth"):
        read(path, encoded(np.r_[sound, silence, sound], "WAV"))


def saved(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)
    return path


def test_clips_hold_their_stretches_and_know_their_recordings(tmp_path):
    a, b = (Recording(saved(tmp_path / s / "x.flac", noise(20, ord(s)))) for s in "AB")
    stretches = [(8.0, 17.0), (1.0, 1.5), (8.1, 8.2), (19.0, 20.0)]
    clips = cut_clips(a, tmp_path / "clips", stretches)
    for clip, (start, end) in zip(clips, stretches, strict=True):
        expected = a.read(RATE)[round(start * RATE) : round(end * RATE)]
        assert_allclose(Recording(clip).read(RATE), expected)
    done = CutClips(tmp_path / "clips")
    assert (done.of(a), done.of(b)) == (sorted(stretches), [])
    assert cut_clips(b, tmp_path / "clips", stretches[:1]) != clips[:1]
    assert cut_clips(a, tmp_path / "clips", stretches[:1]) == clips[:1]


def test_own_clips_are_not_counted_beside_their_recordings(tmp_path):
    whole = saved(tmp_path / "a.wav", noise(4))
    plain, checked = cut_clips(Recording(whole), tmp_path / "clips", [(0, 1), (2, 3)])
    checked.with_suffix(".txt").touch()
    assert find_audio(tmp_path) == [whole]
    assert find_audio(tmp_path, labelled=True) == [whole, checked]
    assert find_audio(tmp_path / "clips") == [plain, checked]
    assert find_audio([plain, whole, checked]) == [whole]  # as a shell gives them
    saved(whole, noise(4, seed=1))  # clips that were sorted into classes, beside other recordings
    assert find_audio(tmp_path, labelled=True) == [whole, plain, checked]


def test_a_copy_in_another_format_counts_once(tmp_path, capsys):
    names = ["a.wav", "a.flac", "small/a.mp3", "b.flac"]
    paths = [saved(tmp_path / name, noise(3)) for name in names]
    other = saved(tmp_path / "b.wav", noise(3, seed=1))
    assert find_audio(tmp_path) == [paths[0], paths[3], other]
    assert capsys.readouterr().err.count("is a copy of") == 2
    assert find_audio(paths[1::-1]) == paths[:1]


def test_a_recording_that_is_reached_in_two_ways_counts_once(tmp_path):
    path = saved(tmp_path / "site" / "b.wav", noise(1))
    saved(tmp_path / "site" / "B.wav.flac", noise(1))
    (tmp_path / "a.wav").symlink_to(path)
    for inputs in (tmp_path, [tmp_path / "site", tmp_path], [tmp_path, path]):
        assert find_audio(inputs) == [path]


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
