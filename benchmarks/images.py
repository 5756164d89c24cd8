"""Time encoding beside a bare loop (`speed`), or see whether images stay in memory (`memory`).

`speed` encodes photographs of Office-31 with dinov2-small. The two sides take turns on the same
threads, and ours also writes each vector to an empty cache.

`memory` generates two domains of images, and uses a tiny network. It reads and encodes them, runs a
method on their vectors, and trains on them for an epoch, each in a process of its own. Both runs
include the in-domain baseline, an SVM on the vectors. Holding the decoded images would take 12 kB
each, or 197 kB at the size that training uses.
"""

import argparse
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import transformers
from measure import DABENCH, cost_of, show
from PIL import Image

import dabench
from dabench.data.columns.embedding import embed, find_encoder
from dabench.toolkit import thread_count

PHOTOGRAPHS, BATCH_SIZE = 256, 32
SIDE, CLASSES = 64, 10
ENCODE = """
import sys
from dabench.api.request import Request
from dabench.execution.reporter import Reporter
request = Request.of(method="majority", data=sys.argv[1], source="a", target="b",
                     encoder=sys.argv[2], test_on="target")
request.refs(Reporter())[0].load()
"""
RUN = """
import sys
import dabench
dabench.run("majority", data=sys.argv[1], source="a", target="b", encoder=sys.argv[2],
            test_on="target", results=sys.argv[3], debug=True)
"""


def time_encoding():
    rows = [*dabench.load_task("office-31-amazon-webcam", features="raw").X_source]
    encoder = find_encoder("dinov2-small")
    model = transformers.AutoModel.from_pretrained(encoder.model.folder()).eval()
    prepare = transformers.AutoImageProcessor.from_pretrained(encoder.model.folder())
    torch.set_num_threads(thread_count())

    def bare(batch):
        with torch.inference_mode():
            model(**prepare([row.open() for row in batch], return_tensors="pt"))

    sides = {"bare loop": bare, "dabench": lambda batch: embed(batch, encoder)}
    seconds = np.zeros((len(sides), 2))
    for encode in sides.values():
        encode(rows[-2:])
    for start in range(0, PHOTOGRAPHS, BATCH_SIZE):
        for total, encode in zip(seconds, sides.values(), strict=True):
            before = np.array([time.perf_counter(), time.process_time()])
            encode(rows[start : start + BATCH_SIZE])
            total += [time.perf_counter(), time.process_time()] - before
    lines = [[name, *total] for name, total in zip(sides, seconds, strict=True)]
    lines.append(["ratio", *(seconds[1] / seconds[0])])
    show(f"{PHOTOGRAPHS} photographs, {thread_count()} threads", ["", "seconds", "CPU s"], lines)


def write_images(folder, count):
    rng = np.random.default_rng(0)
    colours = rng.integers(192, size=(CLASSES, 3), dtype=np.uint8)
    for number in range(count):
        label = number // 2 % CLASSES
        path = folder / "ab"[number % 2] / str(label) / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        blocks = Image.fromarray(colours[label] + rng.integers(64, size=(4, 4, 3), dtype=np.uint8))
        blocks.resize((SIDE, SIDE)).save(path)


def write_encoder(folder):
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])
    transformers.ResNetModel(config).save_pretrained(folder)
    transformers.ViTImageProcessorPil(size={"height": 16, "width": 16}).save_pretrained(folder)


def measure_memory(folder, counts, train):
    write_encoder(encoder := folder / "encoder")
    peaks = {}
    for count in counts:
        write_images(data := folder / str(count), count)
        commands = {
            name: [sys.executable, "-c", script, data, encoder, folder / "results"]
            for name, script in (("encoding", ENCODE), ("a run on the vectors", RUN))
        }
        if train:
            line = "run --method deep-source --features raw --source a --target b --test-on target"
            options = ["--param=epochs=1", "--param=trained_layers=1", "--jobs=1"]
            paths = ["--data", data, "--encoder", encoder, "--results", folder / "results"]
            commands["a run that trains"] = [*DABENCH, *line.split(), *options, *paths]
        for name, command in commands.items():
            peaks.setdefault(name, []).append(cost_of(command).peak_gb * 2**20)
    lines = [
        [name, few / 2**10, many / 2**10, (many - few) / (counts[1] - counts[0])]
        for name, (few, many) in peaks.items()
    ]
    show("Peak memory", ["", *(f"MB at {count:,}" for count in counts), "kB an image"], lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="*", default=["speed", "memory"], help="speed, memory")
    parser.add_argument("--images", type=int, default=40_000, help="beside a tenth as many")
    parser.add_argument("--no-training", action="store_true")
    asked = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ["DABENCH_CACHE"] = str(Path(scratch, "cache"))
        if "speed" in asked.what:
            time_encoding()
        if "memory" in asked.what:
            measure_memory(Path(scratch), [asked.images // 10, asked.images], not asked.no_training)
