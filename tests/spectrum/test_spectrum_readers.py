import json
import tarfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nnlite import NnliteError
from nnlite.tasks.spectrum import Capture
from nnlite.tasks.spectrum.channel import hertz
from nnlite.tasks.spectrum.data import coverage, sources

Z = np.array([0.5 - 0.25j, -1 + 0j, 0.125j] * 100)
PAIRS = Z.view(float)


def write_sigmf(folder, data, about=(), **parts):
    meta = {"global": {"core:datatype": "cf32_le", "core:sample_rate": 1e3, **dict(about)}}
    (folder / "a.sigmf-meta").write_text(json.dumps(meta | parts))
    (folder / "a.sigmf-data").write_bytes(data)
    return folder / "a.sigmf-meta"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.cu8", np.round(PAIRS * 127.5 + 127.5).astype("u1")),
        ("a.CS8", (PAIRS * 128).astype("i1")),
        ("a.complex32s", (PAIRS * 32768).astype("<i2")),
        ("a.cu16", (PAIRS * 32768 + 32768).astype("<u2")),
        ("a.cfile", PAIRS.astype("<f4")),
    ],
)
def test_raw_formats_share_one_scale(tmp_path, samples_of, name, values):
    (tmp_path / name).write_bytes(values.tobytes() + b"\0")  # cut off within a sample
    np.testing.assert_allclose(samples_of(tmp_path / name), Z, atol=0.006 * ("cu8" in name))


@pytest.mark.parametrize("array", [Z, Z.astype(">c8"), PAIRS.reshape(-1, 2), Z[None]])
def test_npy(tmp_path, samples_of, array):
    np.save(tmp_path / "a.npy", array)
    np.testing.assert_array_equal(samples_of(tmp_path / "a.npy"), Z)


@given(multiple=st.integers(1, 200_000))
def test_any_blocks_give_the_whole(radio, samples_of, multiple):
    blocks = list(Capture(radio[2]).blocks(multiple))
    assert all(len(block) % multiple == 0 for block in blocks[:-1])
    np.testing.assert_array_equal(np.concatenate(blocks), samples_of(radio[2]))


def test_sigmf_skips_headers_and_reads_from_an_archive(tmp_path, samples_of):
    data = (PAIRS * 32768).astype(">i2").tobytes()
    meta = write_sigmf(
        tmp_path,
        b"head" + data[:400] + b"xx" + data[400:] + b"trailing",
        {"core:datatype": "ci16_be", "core:trailing_bytes": 8},
        captures=[
            {"core:sample_start": 0, "core:header_bytes": 4, "core:frequency": 1e6},
            {"core:sample_start": 100, "core:header_bytes": 2, "core:frequency": 1e6},
        ],
        annotations=[
            {"core:sample_start": 10.0},
            {"core:sample_start": 150, "core:sample_count": 5},
        ],
    )
    assert sources(tmp_path) == [meta]
    with tarfile.open(tmp_path / "b.sigmf", "w") as archive:
        for path in tmp_path.glob("a.*"):
            archive.add(path, f"b/{path.name}")
    for path in (meta, meta.with_suffix(".sigmf-data"), tmp_path / "b.sigmf"):
        np.testing.assert_array_equal(samples_of(path), Z)
        capture = Capture(path)
        assert (capture.rate, capture.centre, capture.count) == (1e3, 1e6, 300)
        assert capture.labels() == [(10, 100), (150, 155)]


@pytest.mark.parametrize(
    ("name", "rate", "centre"),
    [
        ("g001_433.92M_250k", 250e3, 433.92e6),
        ("rtlsdr_868.950M_1M6_samples2", 1.6e6, 868.95e6),
        ("x_2.4Msps_1.09GHz", 2.4e6, 1.09e9),
        ("x_250k_500k_2024", None, None),
    ],
)
def test_names_give_rate_and_centre(tmp_path, name, rate, centre):
    (path := tmp_path / f"{name}.cu8").touch()
    assert (Capture(path).rate, Capture(path).centre) == pytest.approx((rate, centre))


def test_frequencies():
    assert [hertz(text) for text in ("2.4e6", "2,4M", "-50 kHz", "1G")] == [2.4e6, 2.4e6, -5e4, 1e9]
    with pytest.raises(NnliteError, match="250,000"):
        hertz("250,000")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.bin", b"\0" * 64, "give --format"),
        ("a.cu8", b"", "holds 0 samples"),
        ("a.cs16", b"RIFF" + b"\0" * 64, "header of a WAV"),
        ("a.cf32", np.array([0, 0, 0, np.nan], "<f4").tobytes(), "sample 1 holds nan"),
        ("a.npy", b"junk", "NumPy array"),
        ("a.sigmf", b"junk", "not valid SigMF"),
        ("a.sigmf-meta", b"{}", "lacks 'global'"),
        ("a.sigmf-data", b"", "a.sigmf-meta: No such file"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, samples_of, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(NnliteError, match=message):
        samples_of(tmp_path / name)


JUNK = st.sampled_from([None, -1, 0, 2, 1.5, 10**30, 2**61, "x", "rf32_le", "", [], {}, [1], True])
KEYS = "datatype sample_rate num_channels offset trailing_bytes dataset".split()  # noqa: SIM905


@pytest.mark.parametrize("key", [*KEYS, "sample_start", "header_bytes", "frequency"])
@given(value=JUNK)
def test_any_sigmf_value_is_read_or_refused(tmp_path, samples_of, key, value):
    field = {f"core:{key}": value}
    path = write_sigmf(tmp_path, Z.astype("<c8").tobytes(), field, captures=[field, field])
    try:
        assert 0 < len(samples_of(path)) <= len(Z)
    except NnliteError as error:
        assert str(tmp_path) in str(error)


def test_overlapping_and_point_labels_count_once():
    spans = [(5, 25), (0, 8), (12, 14), (35, 35), (48, 99)]
    np.testing.assert_allclose(coverage(spans, 5, 10), [1, 1, 0.5, 0.1, 0.2])
