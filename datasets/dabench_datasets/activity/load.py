"""Cut each recording into windows that do not overlap, labelled by their commonest activity."""

from functools import cache
from pathlib import Path

import numpy as np
from pyarrow import BufferReader, csv

from dabench import TaskRequest
from dabench.core.arrays import Floats
from dabench.data.files import read_members
from dabench.data.task import Task
from dabench_datasets.activity import DEVICES, FILE, SHIFTS
from dabench_datasets.common.encoding import Windows
from dabench_datasets.common.sampling import WholeDataset, sampled_task

CHANNELS = ("x_acc", "y_acc", "z_acc", "x_gyro", "y_gyro", "z_gyro")
WINDOW = 50


def load(request: TaskRequest) -> Task:
    return sampled_task(read(request.files[FILE.path]), SHIFTS[request.task], request)


@cache
def read(path: Path) -> WholeDataset:
    windows, labels, subjects, devices = [], [], [], []
    for name, content in sorted(read_members(path, FILE.members)):
        subject, _, device = Path(name).stem.split("_")
        signals, activities = _windows(content)
        windows.append(signals)
        labels += activities
        subjects += [subject] * len(signals)
        devices += [device] * len(signals)
    domains = {name: np.array(devices) == code for name, code in DEVICES.items()}
    return WholeDataset(
        np.concatenate(windows), np.array(labels), domains, Windows(CHANNELS), np.array(subjects)
    )


def _windows(content: bytes) -> tuple[Floats, list[str]]:
    options = csv.ConvertOptions(auto_dict_encode=True)
    table = csv.read_csv(BufferReader(content), convert_options=options)
    table = table[: len(table) // WINDOW * WINDOW]
    signals = np.column_stack([np.from_dlpack(table[name].combine_chunks()) for name in CHANNELS])
    activities = table["label"].combine_chunks()
    codes = np.from_dlpack(activities.indices).reshape(-1, WINDOW)
    # Of equally common activities, this takes the window's first.
    commonest = (codes[:, :, None] == codes[:, None]).sum(axis=2).argmax(axis=1)
    names = [name.lower() for name in activities.dictionary.to_pylist()]
    labels = [names[code] for code in codes[np.arange(len(codes)), commonest]]
    return signals.reshape(-1, WINDOW, len(CHANNELS)).transpose(0, 2, 1), labels
