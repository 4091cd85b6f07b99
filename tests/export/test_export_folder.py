import os
import re
import shutil
import subprocess
import sys

import pytest
from detectors import STRICT, detector, run, saved

import nnlite as nn
from nnlite.tasks.export import export


def every_file(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_several_models_link_into_one_program_of_c_or_cpp(tmp_path):
    models = {"pig": saved("vad"), "oink": saved("vad_paper"), "net": nn.GRU(2, 3)}
    for name, model in models.items():
        export(model, tmp_path / name, name, int8=name == "pig")
        run("cc", "-std=c99", "-c", f"{name}/{name}.c", cwd=tmp_path)
        assert not re.search(r" [bBC] |alloc|printf", run("nm", f"{name}.o", cwd=tmp_path))
    main = "".join(f'#include "{name}/{name}.h"\nstatic {name}_state {name};\n' for name in models)
    main += f"int main(void) {{ {' '.join(f'{name}_reset(&{name});' for name in models)}"
    (tmp_path / "main.c").write_text(main + " return pig_labels[0][0] == 0; }\n")
    objects = [f"{name}.o" for name in models]
    for compiler in (["cc", "-std=c99"], ["c++", "-x", "c++"]):
        run(*compiler, *STRICT.split(), "main.c", "-x", "none", *objects, "-lm", cwd=tmp_path)
        run(tmp_path / "a.out")
    sources = [f"{name}/{name}.c" for name in models]
    run("c++", "-x", "c++", *STRICT.split(), "-fsyntax-only", *sources, cwd=tmp_path)


def test_a_class_name_stays_a_string(tmp_path):
    model, pcm = detector("vad")
    label = 'a"; */ \\ ??/ %s model_x @NAME@\n#error 猪1'
    export(model.with_settings(classes=[label]), tmp_path, "pig")
    run("make", "-C", tmp_path, f"CFLAGS={STRICT} -O0")
    lines = run(tmp_path / "predict", stdin=pcm.tobytes()).splitlines()
    assert {line.split("\t")[2] for line in lines} == {label.replace("\n", " ")}


@pytest.mark.parametrize("name", ["MODEL_1", "check_data", "network"])
def test_a_name_that_looks_like_one_of_the_exports_own(name, tmp_path):
    report = export(nn.GRU(1, 1), tmp_path / "my c", name)
    assert "passed" in run("sh", "-c", report.text.rpartition("Next: ")[2] + " CFLAGS=-O0")


def test_an_ascii_locale(tmp_path):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    saved("vad").with_settings(classes=["grün"]).save(tmp_path / "m.npz")
    words = ["-m", "nnlite", "export", tmp_path / "m.npz", "-o", tmp_path / "c", "--int8"]
    subprocess.run([sys.executable, *words], env=os.environ | ascii_only, check=True)
    assert all(text.isascii() for text in every_file(tmp_path / "c").values())


def test_every_obstacle_is_named_at_once(cli, tmp_path):
    net = nn.Sequential(nn.GRU(2, 3, bidirectional=True), nn.RGCN(6, 2, 1), nn.Flatten())
    net.save(tmp_path / "net.npz")
    line = cli("export", tmp_path / "net.npz", "-o", tmp_path / "c", "--name", "9 lives").refusal()
    for word in ("net.npz", "bidirectional", "RGCN", "Flatten", "'9 lives'"):
        assert word in line
    assert not (tmp_path / "c").exists()
    with pytest.raises(nn.NnliteError, match="bodyshape task has no C version"):
        export(saved("bodyshape"), tmp_path)


def test_a_users_own_files_are_never_replaced(tmp_path):
    export(nn.GRU(1, 1), tmp_path)
    export(nn.GRU(1, 2), tmp_path)
    (tmp_path / "Makefile").write_text("mine")
    with pytest.raises(nn.NnliteError, match="Makefile: export did not write"):
        export(nn.GRU(1, 3), tmp_path)
    assert (tmp_path / "Makefile").read_text() == "mine"


def test_the_one_source_is_the_models(tmp_path):
    (tmp_path / "check.c").write_text("/* Written by nnlite export. */\nint main(void) {}\n")
    export(nn.GRU(1, 1), tmp_path, "pig")
    assert [path.name for path in tmp_path.glob("*.c")] == ["pig.c"]


def test_a_full_disk_leaves_the_earlier_export_whole(tmp_path):
    resource = pytest.importorskip("resource")
    export(nn.GRU(1, 1), tmp_path)
    before = every_file(tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(nn.NnliteError, match="cannot write"):
            export(nn.GRU(40, 40), tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert every_file(tmp_path) == before


def test_on_windows_predict_reads_its_input_as_binary(tmp_path):
    """Two small headers stand in for Windows' own."""
    export(saved("vad"), tmp_path)
    (tmp_path / "fcntl.h").write_text("#define _O_BINARY 32768\n#define _fileno(file) 0\n")
    (tmp_path / "io.h").write_text('#define _setmode(file, mode) printf("%d %d", file, mode)\n')
    run("cc", "-D_WIN32", "-I.", "extras/predict.c", "model.c", "-lm", cwd=tmp_path)
    assert run(tmp_path / "a.out", "s16", stdin=bytes(4000)).startswith("0 32768")
