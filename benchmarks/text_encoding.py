"""Time the default text encoder beside sentence-transformers, on short texts and on long ones.

The two sides take turns on every core, with the same model. Ours also writes each vector to an
empty cache. sentence-transformers is installed into a temporary folder.
"""

import os
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from measure import install_into, show

import dabench
from dabench.data.columns.embedding import embed, find_encoder
from dabench.toolkit import thread_count
from dabench_encoders.network import E5_PREFIX

# The task, and how many of its texts are encoded in a turn.
TEXTS = {"Tweets": ("crisis-sandy-queensland", 450), "Reviews": ("text-books-dvd", 100)}
TURNS = 2


def main():
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(thread_count())
    encoder = find_encoder("e5-small-v2")
    repository, _, commit = encoder.identity.partition("@")
    model = SentenceTransformer(repository, revision=commit, device="cpu")
    theirs = partial(model.encode, prompt=E5_PREFIX, normalize_embeddings=True)
    sides = partial(embed, encoder=encoder), theirs
    for encode in sides:
        encode(["A first text loads the model."])
    rows = []
    for name, (task, count) in TEXTS.items():
        texts = list(dict.fromkeys(dabench.load_task(task, features="raw").X_source))
        seconds, apart = np.zeros(2), 0.0
        for turn in range(TURNS):
            vectors = []
            for side, encode in enumerate(sides):
                started = time.perf_counter()
                vectors.append(encode(texts[turn * count : (turn + 1) * count]))
                seconds[side] += time.perf_counter() - started
            apart = max(apart, np.abs(vectors[0] - vectors[1]).max())
        rows.append([name, *(TURNS * count / seconds), seconds[1] / seconds[0], apart])
    headers = ["", "dabench", "sentence-transformers", "times faster", "largest difference"]
    show(f"Texts a second, on {thread_count()} threads", headers, rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["DABENCH_CACHE"] = scratch
        install_into(libraries := Path(scratch, "libraries"), ["sentence-transformers"])
        sys.path.append(str(libraries))
        main()
