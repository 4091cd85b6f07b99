import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nnlite as nn
from nnlite import tasks
from nnlite.tasks import machine, vad
from nnlite.tasks.export import export
from nnlite.tasks.export.pipelines import PIPELINES
from nnlite.tasks.files.audio import Recording

pytestmark = pytest.mark.skipif(not shutil.which("make") or not shutil.which("cc"), reason="no cc")
on_arm = pytest.mark.skipif(
    not shutil.which("arm-none-eabi-gcc") or not shutil.which("qemu-system-arm"),
    reason="needs gcc-arm-none-eabi and qemu-system-arm",
)
ROOT = Path(__file__).parents[2]
STRICT = "-O1 -Wall -Wextra -Werror -pedantic -Wshadow -Wdouble-promotion"
SANITIZED = f"CFLAGS={STRICT} -fsanitize=address,undefined -fno-sanitize-recover=all"
DETECTORS = ["vad", "vad_paper", "machine", "machine_paper", "spectrum"]


def run(*command, stdin=b"", cwd=None):
    done = subprocess.run(
        list(map(str, command)), input=stdin, capture_output=True, cwd=cwd, timeout=300
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def saved(name):
    return tasks.load(ROOT / "tests" / "data" / "format1" / f"{name}.npz")


def signal(model):
    """Synthetic 16-bit samples with something to find, and a stretch of digital silence."""
    if model.task == "spectrum":
        rng, t = np.random.default_rng(1), np.arange(40 * model.samples)[:, None]
        x = 0.02 * rng.standard_normal((len(t), 2)) + 0.01
        x += 0.03 * np.cos(0.3 * t - [0, np.pi / 2]) * (t // (3.5 * model.samples) % 3 == 1)
    elif model.task == "vad":
        x = vad.synthesize(1, seconds=20.013, snr=5, seed=9)[0].samples
    else:
        (engine,) = machine.synthesize(recordings=1, seconds=61.3, seed=9)
        x = np.concatenate(list(engine.source.blocks(model.rate)))
    x[len(x) // 2 : len(x) * 3 // 5] = 0
    return (x * 32767).clip(-32768, 32767).astype("<i2")


def agree(model, folder, pcm, tolerance=1e-4):
    scores, events = PIPELINES[model.task].run(model, pcm)
    printed = run(folder / "predict", "--scores", "s16", stdin=pcm.tobytes())
    assert_allclose(np.array(printed.split(), float), scores.ravel(), rtol=0, atol=tolerance)
    lines = [
        line.split("\t")
        for line in run(folder / "predict", "s16", stdin=pcm.tobytes()).splitlines()
    ]
    assert [line[2] for line in lines] == [event[2] for event in events]
    times = [float(value) for line in lines for value in line[:2]]
    assert_allclose(times, [time for event in events for time in event[:2]], rtol=0, atol=2e-6)
    return events


@pytest.mark.parametrize("name", DETECTORS)
def test_the_c_gives_pythons_scores_and_events(name, tmp_path):
    model = saved(name)
    export(model, tmp_path)
    assert "passed" in run("make", "-C", tmp_path, SANITIZED, "check", "predict")
    pcm = signal(model)
    assert len(agree(model, tmp_path, pcm)) > 1
    for length in (1, 399, 400, 401, 1000) if model.task != "spectrum" else ():
        agree(model, tmp_path, pcm[:length])
    assert run(tmp_path / "predict") == ""


def test_a_segmenter_with_gaps_and_padding(tmp_path):
    model = saved("vad").with_segmenter(on=0.3, off=0.25, min_gap=0.4, pad=0.6, min_event=0.3)
    export(model, tmp_path)
    run("make", "-C", tmp_path)
    assert agree(model, tmp_path, signal(model))


def test_real_recordings(real_data, tmp_path):
    sounds = [Recording(path).read(16_000) for path in sorted(real_data.glob("cough/*.flac"))[:9]]
    export(model := saved("vad"), tmp_path)
    run("make", "-C", tmp_path)
    assert agree(model, tmp_path, (np.concatenate(sounds) * 32768).astype("<i2"))


NETWORKS = {
    "recurrent": (
        nn.Sequential(
            nn.Standardize(3).fit(np.arange(12).reshape(4, 3)),
            nn.Sequential(nn.LSTM(3, 9, 2), nn.Dropout()),
            nn.GRU(9, 5), nn.LastStep(), nn.Linear(5, 3, bias=False), nn.Softmax(),
        ),
        (3,),
    ),
    "convolution": (
        nn.Sequential(
            nn.FrequencyConv(2, 3, 3, 2), nn.Tanh(), nn.Linear(3, 4), nn.Softmax(),
            nn.Flatten(2), nn.Linear(12, 2, dtype="float64"), nn.Sigmoid(),
        ),
        (7, 2),
    ),
    "one layer": (nn.GRU(1, 1), (1,)),
}  # fmt: skip


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("name", NETWORKS)
def test_any_causal_network_at_any_length(name, int8, tmp_path):
    net, shape = NETWORKS[name]
    export(net, tmp_path, int8=int8, shape=shape)
    assert "passed" in run("make", "-C", tmp_path, SANITIZED, "check", "predict")
    x = np.random.default_rng(0).standard_normal((700, *shape)).round(4)
    rows = ["\n".join(", ".join(map(str, step.ravel())) for step in part) for part in (x, x[:2])]
    printed = run(tmp_path / "predict", stdin="\n\n".join(rows).encode())  # an empty line resets
    expected = np.concatenate([net.stream().push(part) for part in (x, x[:2])])
    assert_allclose(np.array(printed.split(), float), expected.ravel(), atol=1e-2 if int8 else 1e-5)
    bad = subprocess.run([tmp_path / "predict"], input=b"\nnan x\n", capture_output=True)
    assert (bad.returncode, b"line 2" in bad.stderr) == (2, True)


@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-x", "c++"]])
def test_two_models_link_into_one_program(compiler, tmp_path):
    if not shutil.which(compiler[0]):
        pytest.skip("no C++ compiler")
    models = {
        "pig": saved("vad"),
        "oink": saved("vad_paper"),
        "saw": saved("machine"),
        "net": nn.GRU(2, 3),
    }
    for name, model in models.items():
        export(model, tmp_path / name, name, int8=name == "pig")
        run("cc", "-std=c99", "-c", f"{name}/{name}.c", cwd=tmp_path)
        symbols = run("nm", f"{name}.o", cwd=tmp_path) if shutil.which("nm") else ""
        assert not re.search(r" [bBC] |alloc|printf", symbols)  # no heap, no variables
    main = "".join(f'#include "{name}/{name}.h"\nstatic {name}_state {name};\n' for name in models)
    main += f"int main(void) {{ {' '.join(f'{name}_reset(&{name});' for name in models)}"
    (tmp_path / "main.c").write_text(main + " return pig_labels[0][0] == 0; }\n")
    objects = [f"{name}.o" for name in models]
    run(*compiler, *STRICT.split(), "main.c", "-x", "none", *objects, "-lm", cwd=tmp_path)
    run(tmp_path / "a.out")
    run(*compiler, *STRICT.split(), "-c", "pig/pig.c", "saw/saw.c", cwd=tmp_path)


def test_a_class_name_stays_a_string(tmp_path):
    model = saved("vad")
    model.label = 'a"; */ \\ ??/ %s model_x\n#error 猪1'
    export(model, tmp_path, "pig")
    run("make", "-C", tmp_path, SANITIZED)
    lines = run(tmp_path / "predict", stdin=signal(model).tobytes()).splitlines()
    assert {line.split("\t")[2] for line in lines} == {model.label.replace("\n", " ")}


def test_the_self_test_notices_a_changed_weight(tmp_path):
    export(nn.Linear(2, 2), tmp_path)
    data = tmp_path / "model_data.h"
    data.write_text(re.sub(r"(bias\[2\] = \{\s+)", r"\g<1>0.01f + ", data.read_text()))
    done = subprocess.run(["make", "-C", tmp_path, "check"], capture_output=True, text=True)
    assert done.returncode and "FAILED" in done.stdout


def test_every_obstacle_is_named_at_once(cli, tmp_path):
    net = nn.Sequential(nn.GRU(2, 3, bidirectional=True), nn.RGCN(6, 2, 1), nn.Flatten())
    net.save(tmp_path / "net.npz")
    line = cli("export", tmp_path / "net.npz", "-o", tmp_path / "c", "--name", "9 lives").refusal()
    assert all(
        word in line for word in ("net.npz", "bidirectional", "RGCN", "Flatten", "'9 lives'")
    )
    assert not (tmp_path / "c").exists()
    with pytest.raises(nn.NnliteError, match="bodyshape task has no C version"):
        export(saved("bodyshape"), tmp_path)
    with pytest.raises(nn.NnliteError, match="--shape"):
        export(NETWORKS["convolution"][0], tmp_path)


def test_a_users_own_files_are_never_replaced(tmp_path):
    export(nn.GRU(1, 1), tmp_path)
    export(nn.GRU(1, 2), tmp_path)
    (tmp_path / "Makefile").write_text("mine")
    with pytest.raises(nn.NnliteError, match="Makefile: export did not write"):
        export(nn.GRU(1, 3), tmp_path)
    assert (tmp_path / "Makefile").read_text() == "mine"


def test_int8_reports_its_loss_and_info_the_costs(cli, tmp_path):
    report = export(saved("vad"), tmp_path, int8=True, data=vad.synthesize(3, seed=4))
    assert abs(report["scores"]["change"]["auc"]) < 0.002
    assert 0 < report["largest_change"] < 0.2
    costs = cli("info", ROOT / "tests/data/format1/vad.npz", "--json").json()["export"]
    assert (
        costs["int8"]["flash_bytes"] == report["flash_bytes"] < costs["float32"]["flash_bytes"] / 2
    )
    assert 0.1 <= costs["int8"]["latency_seconds"] < 0.15


@on_arm
@pytest.mark.parametrize("name", DETECTORS)
def test_on_a_cortex_m4(name, tmp_path):
    model = saved(name)
    stated, pcm = export(model, tmp_path, int8=True), signal(model)
    pcm.tofile(tmp_path / "samples.raw")
    makefile = ROOT / "examples" / "cortex_m4" / "Makefile"
    printed = run("make", "-s", "-C", tmp_path, "-f", makefile, "check", "flash", "measure")
    measured = {key: int(value) for key, value in re.findall(r"^(\w+_\w+) (\d+)$", printed, re.M)}
    flash = int(re.search(r"(\d+)\s+\w+\s+flash.elf", printed)[1])
    assert "passed" in printed and "event" in printed
    assert 0.8 * stated["flash_bytes"] < flash <= stated["flash_bytes"]
    assert measured["state_bytes"] + measured["stack_bytes"] <= stated["ram_bytes"]
    if name == "vad":  # instructions are counted, not timed
        assert flash <= 64_000 and stated["ram_bytes"] <= 10_000
        assert measured["instructions_mean"] <= 200_000


def test_a_name_that_looks_like_the_templates_own(tmp_path):
    report = export(nn.GRU(1, 1), tmp_path / "my c", "MODEL_1")
    assert "passed" in run("sh", "-c", report.text.rpartition("Next: ")[2])


def test_a_convolution_anywhere_leaves_the_shape_open(tmp_path):
    with pytest.raises(nn.NnliteError, match="--shape"):
        export(nn.Sequential(nn.Standardize(2), nn.FrequencyConv(2, 3, 3)), tmp_path)


def test_a_full_disk_leaves_the_earlier_export_whole(tmp_path):
    resource = pytest.importorskip("resource")
    export(nn.GRU(1, 1), tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(nn.NnliteError, match="cannot write"):
            export(nn.GRU(40, 40), tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
