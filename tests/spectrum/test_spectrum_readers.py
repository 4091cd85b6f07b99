import json
import tarfile
import zipfile

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from nnlite import NnliteError
from nnlite.tasks.files.iq import Capture, sources
from nnlite.tasks.files.iq_layout import hertz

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
        ("a.cs32", (PAIRS * 2**31).astype("<i4")),
        ("gqrx_20240517_083000_433920000_1500000_fc.raw", PAIRS.astype("<f4")),
        ("a.cfile", PAIRS.astype("<f4")),
    ],
)
def test_raw_formats_share_one_scale(tmp_path, samples_of, name, values):
    (tmp_path / name).write_bytes(values.tobytes() + b"\0")  # cut off within a sample
    np.testing.assert_allclose(samples_of(tmp_path / name), Z, atol=0.006 if "cu8" in name else 0)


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
        ("g001-433.92M-1500k", 1.5e6, 433.92e6),
        ("sensor_1_433.92M 1500k (2)", 1.5e6, 433.92e6),
        ("RTL-SDR-20240517_083000-433_92MHz-1_5MSps-1MHz", 1.5e6, 433.92e6),
        ("HackRF-20240517_083000-2_437GHz-20MSps-1_75MHz", 20e6, 2.437e9),
        ("RTL-TCP-20240517_083000-868MHz-250KSps", 250e3, 868e6),
        ("remote_433_92MHz_1_5MSps", None, None),  # or take 1, at 5 MS/s
        ("gqrx_20240517_083000_433920000_1500000_fc", 1.5e6, 433.92e6),
        ("esp32k_ab12m", None, None),
    ],
)
def test_names_give_rate_and_centre(tmp_path, name, rate, centre):
    path = tmp_path / f"{name}.cu8"
    path.touch()
    assert (Capture(path).rate, Capture(path).centre) == pytest.approx((rate, centre))


def test_frequencies():
    assert [hertz(text) for text in ("2.4e6", "2,4M", "-50 kHz", "1G")] == [2.4e6, 2.4e6, -5e4, 1e9]
    with pytest.raises(NnliteError, match="250,000"):
        hertz("250,000")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.bin", b"\0" * 64, "give `format=`"),
        ("a.cu8", b"", "holds 0 samples"),
        ("a.cs16", b"RIFF" + b"\0" * 64, "header of a WAV"),
        ("a.cf32", np.array([0, 0, 0, np.nan], "<f4").tobytes(), "sample 1 holds nan"),
        ("a.npy", b"junk", "NumPy array"),
        ("a.sigmf", b"junk", "not valid SigMF"),
        ("a.sigmf.zip", b"junk", "not valid SigMF"),
        ("a.wav", b"junk", "as a WAV file"),
        ("a.sigmf-meta", b"{}", "lacks 'global'"),
        ("a.sigmf-data", b"", "a.sigmf-meta: No such file"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, samples_of, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(NnliteError, match=message):
        samples_of(tmp_path / name)


JUNK = st.sampled_from([None, -1, 0, 2, 1.5, 10**30, 2**61, "x", "rf32_le", "", [], {}, [1], True])
KEYS = ["datatype", "sample_rate", "num_channels", "offset", "trailing_bytes", "dataset"]


@pytest.mark.parametrize("key", [*KEYS, "sample_start", "header_bytes", "frequency"])
@given(value=JUNK)
def test_any_sigmf_value_is_read_or_refused(tmp_path, samples_of, key, value):
    field = {f"core:{key}": value}
    path = write_sigmf(tmp_path, Z.astype("<c8").tobytes(), field, captures=[field, field])
    try:
        assert 0 < len(samples_of(path)) <= len(Z)
    except NnliteError as error:
        assert str(tmp_path) in str(error)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT"])
@pytest.mark.parametrize("kind", ["WAV", "RF64"])
def test_a_two_channel_wav_is_iq(tmp_path, samples_of, subtype, kind):
    path = tmp_path / "SDRSharp_20240517_083000Z_433920000Hz_IQ.wav"
    soundfile.write(path, PAIRS.reshape(-1, 2), 2_400_000, subtype, format=kind)
    np.testing.assert_allclose(samples_of(path), Z, atol=0.01 if subtype == "PCM_U8" else 1e-4)
    assert (Capture(path).rate, Capture(path).centre) == (2.4e6, 433.92e6)
    assert sources(tmp_path) == [path]


def test_a_wav_is_read_whole_whatever_its_header_counts_and_one_channel_is_refused(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, PAIRS.reshape(-1, 2), 48_000)
    data = path.read_bytes()
    path.write_bytes(data[:40] + bytes(4) + data[44:])
    assert Capture(path).count == len(Z)
    soundfile.write(path, PAIRS, 48_000)
    with pytest.raises(NnliteError, match="1-channel"):
        Capture(path)


def pack(folder, name):
    """An archive of the recording in `folder`, as sigmf-python writes one."""
    files, path = sorted(folder.glob("a.sigmf-*")), folder / name
    if name.endswith("zip"):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                archive.write(file, f"a/{file.name}")
    else:
        with tarfile.open(path, f"w:{name.partition('.sigmf')[2][1:]}") as archive:
            for file in files:
                archive.add(file, f"a/{file.name}")
    for file in files:
        file.unlink()
    return path


@pytest.mark.parametrize("name", ["a.sigmf", "a.sigmf.gz", "a.sigmf.xz", "a.sigmf.zip"])
def test_archives_are_read_annotated_and_refused_if_cut(cli, radio, tmp_path, samples_of, name):
    model, _, bursts = radio
    theirs = {"core:sample_start": 5, "core:sample_count": 5}
    about = {"core:datatype": "cu8", "core:sample_rate": 1e6}
    write_sigmf(tmp_path, bursts.read_bytes()[:400_000], about, annotations=[theirs])
    path, found = pack(tmp_path, name), tmp_path / "found.sigmf-meta"
    np.testing.assert_array_equal(samples_of(path), samples_of(bursts)[:200_000])
    for _ in range(2):
        assert cli("spectrum", "predict", model, path, "-o", found).status == 0
    assert found.with_suffix(".sigmf-data").read_bytes() == bursts.read_bytes()[:400_000]
    assert Capture(found).labels()[0] == (5, 10) and len(Capture(found).labels()) > 3
    assert sources(tmp_path) == [path]
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(NnliteError, match="not valid SigMF"):
        samples_of(path)


@pytest.mark.parametrize("place", ["found.sigmf-meta", "elsewhere/found.sigmf-meta"])
def test_annotations_of_a_wav_find_their_samples(cli, radio, tmp_path, samples_of, place):
    path = tmp_path / "a.wav"
    soundfile.write(path, samples_of(radio[2]).view("f4").reshape(-1, 2), 10**6, "FLOAT")
    assert cli("spectrum", "predict", radio[0], path, "-o", tmp_path / place).status == 0
    np.testing.assert_array_equal(samples_of(tmp_path / place), samples_of(path))


@pytest.mark.parametrize("origin", [433e6, 0])
def test_annotations_outside_the_band_do_not_count(cli, radio, tmp_path, origin):
    def note(start, *edges):
        names = ["core:freq_lower_edge", "core:freq_upper_edge"]
        stated = {name: origin + edge for name, edge in zip(names, edges, strict=False)}
        return {"core:sample_start": 1024 * start, "core:sample_count": 1024} | stated

    path = write_sigmf(
        tmp_path,
        radio[1].read_bytes()[:100_000],
        {"core:datatype": "cu8", "core:sample_rate": 1e6},
        captures=[{"core:sample_start": 0, "core:frequency": 433e6}],
        annotations=[note(1, 150e3, 250e3), note(3, -200e3, -100e3), note(5), note(7, 0, 100e3)],
    )
    assert cli("spectrum", "evaluate", radio[0], path, "--json").json()["occupied"] == 4
    result = cli("spectrum", "evaluate", radio[0], path, "--band", "433.1M:433.2M", "--json")
    assert result.json()["occupied"] == 2


def test_a_folder_gives_a_described_file_once(tmp_path):
    meta = write_sigmf(tmp_path, b"", {"core:dataset": "b.cf32"})
    Z.astype("<c8").tofile(tmp_path / "b.cf32")
    assert sources(tmp_path) == [meta]
