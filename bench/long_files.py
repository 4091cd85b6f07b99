"""Time and peak memory of `vad predict` on ten hours of WAV, FLAC and MP3 (synthetic, 16 kHz).

python bench/long_files.py MODEL.npz FOLDER [NNLITE...]

The files are written into FOLDER once, and take 2 GB. Each NNLITE is a command to compare.
"""

import os
import subprocess
import sys
from pathlib import Path

RATE, MINUTES = 16_000, 600


def write(folder: Path) -> None:
    """One minute of chirps in noise, over and over."""
    import numpy as np
    import soundfile

    t = np.arange(60 * RATE) / RATE
    calls = 0.2 * np.sin(2 * np.pi * 900 * t) * (t % 10 > 9.6)
    minute = np.int16(32767 * (calls + np.random.default_rng(0).normal(0, 0.003, len(t))))
    folder.mkdir(parents=True)
    for name in ("long.wav", "long.flac"):
        with soundfile.SoundFile(folder / name, "w", RATE, 1) as file:
            for _ in range(MINUTES):
                file.write(minute)
    # Encoding ten hours of MP3 is slow, so repeat one minute's frames and correct their count.
    soundfile.write(folder / "long.mp3", minute, RATE)
    once = (folder / "long.mp3").read_bytes()
    counts = once.index(b"Xing") + 8
    first = once.index(once[:2], counts + 140)
    frames = MINUTES * int.from_bytes(once[counts : counts + 4])
    size = first + MINUTES * (len(once) - first)
    header = once[:counts] + frames.to_bytes(4) + size.to_bytes(4) + once[counts + 8 : first]
    (folder / "long.mp3").write_bytes(header + once[first:] * MINUTES)


def measure(command: list[str]) -> str:
    """A command's processor time, peak memory and lines of output."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        events = sum(1 for _ in process.stdout)
        _, _, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime
    return f"{seconds:5.1f} s of processor time, {usage.ru_maxrss / 1000:3.0f} MB, {events} events"


def main(model: str, folder: str, *commands: str) -> None:
    if not Path(folder).exists():
        # In a process of its own, since a child's peak memory starts at its parent's.
        subprocess.run([sys.executable, __file__, folder], check=True)
    for path in sorted(Path(folder).glob("long.*")):
        for command in commands or ["nnlite"]:
            words = [command, "vad", "predict", model, str(path), "--threads", "1", "--quiet"]
            print(f"{path.name:9} {measure(words)}  {command}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        write(Path(sys.argv[1]))
    else:
        main(*sys.argv[1:])
