"""Encoders: the store of vectors, any model from a folder, the pinned defaults, and fine-tuning."""

import io
import json
import shutil
import sqlite3
from contextlib import closing
from hashlib import sha256

import numpy as np
import pytest
from PIL import Image

import dabench
from dabench import DabenchError, DataError, EncoderSpec, UsageError
from dabench.data.columns.embedding import (
    MODEL,
    CentredEmbedding,
    NamedEncoder,
    embed,
    find_encoder,
)
from dabench.data.images import Photograph
from helpers import dabench as command
from helpers import json_lines, need_torch, skip_unless_ci

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", "book", "pan"]
TINY = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}


@pytest.fixture(autouse=True)
def empty_store(tmp_path, monkeypatch):
    monkeypatch.setenv("DABENCH_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A folder of tiny models with random weights. ``vit`` has a head in place of its pooler."""
    need_torch()
    import torch
    import transformers as hf

    torch.manual_seed(0)
    root, words = tmp_path_factory.mktemp("models"), {word: n for n, word in enumerate(WORDS)}
    pixels = hf.ViTImageProcessorPil(size={"height": 8, "width": 8})
    bert = hf.BertConfig(vocab_size=len(WORDS), max_position_embeddings=16, **TINY)
    vit = hf.ViTConfig(image_size=8, patch_size=4, **TINY)
    resnet = hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8], depths=[1, 1])
    for name, parts in {
        "bert": (hf.BertModel(bert), hf.BertTokenizer(vocab=words)),
        "vit": (hf.ViTForImageClassification(vit), pixels),
        "resnet": (hf.ResNetModel(resnet), pixels),
    }.items():
        for part in parts:
            part.save_pretrained(root / name)
    return root


def photographs(*colours):
    files = [io.BytesIO() for _ in colours]
    for file, colour in zip(files, colours, strict=True):
        Image.new("RGB", (12, 9), colour).save(file, "PNG")
    return [Photograph(file.getvalue()) for file in files]


def encoder_of(encode):
    return NamedEncoder(
        EncoderSpec("own", ""), type("Own", (), {"encode": staticmethod(encode)}), "own"
    )


def test_an_interrupted_embedding_resumes_and_encodes_each_text_once():
    batches = []

    def encode(texts):
        batches.append(len(texts))
        if len(batches) == 2:
            raise KeyboardInterrupt
        return [[len(text), 1] for text in texts]

    texts, encoder = ["a" * (n % 132) for n in range(264, 0, -1)], encoder_of(encode)
    with pytest.raises(KeyboardInterrupt):
        embed(texts, encoder)
    vectors = embed(texts, encoder)
    assert np.allclose(vectors[:, 0] / vectors[:, 1], list(map(len, texts)))
    assert np.array_equal(embed(texts[::-1], encoder), vectors[::-1])
    assert batches == [128, 4, 4]


def test_a_faulty_encoder_is_named():
    with pytest.raises(DabenchError, match="ZeroDivisionError"):
        embed(["a"], encoder_of(lambda texts: 1 / 0))
    with pytest.raises(DabenchError, match="finite"):
        embed(["a"], encoder_of(lambda texts: [[np.nan]]))
    with pytest.raises(UsageError, match="photographs"):
        embed(photographs("red"), find_encoder("e5-small-v2"))


@pytest.mark.parametrize("name", ["", "e5", "./absent", "transformers", "local-folder@12"])
def test_a_name_that_is_no_encoder_is_refused_at_once(name):
    with pytest.raises(UsageError, match="encoder"):
        find_encoder(name)


def test_vectors_and_features_that_users_stored_serve_without_the_model(tmp_path):
    (folder := tmp_path / "cache" / "embeddings").mkdir(parents=True)
    with closing(sqlite3.connect(folder / "e5-small-v2-ffb93f3bd404-512.sqlite")) as store, store:
        store.execute("CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB)")
        row = sha256(b"a text").digest(), np.array([0.5, 0.75], "<f4").tobytes()
        store.execute("INSERT INTO vectors VALUES (?, ?)", row)
    assert find_encoder(None).identity == MODEL
    assert np.allclose(CentredEmbedding(np.array([0.5, 0]), MODEL).transform(["a text"]), [[0, 1]])


@pytest.mark.slow
def test_a_folder_is_identified_by_its_content(models, tmp_path):
    moved = shutil.copytree(models / "bert", tmp_path / "moved")
    fitted = CentredEmbedding.fit(["good book", "bad pan"], str(moved))
    assert fitted.model == find_encoder(str(models / "bert")).identity
    assert "moved" not in fitted.model
    assert fitted.transform(["good", "", "\ud800", "pan " * 900]).shape == (4, 8)
    with (moved / "config.json").open("a") as file:
        file.write("\n")
    with pytest.raises(DataError, match="which is now"):
        fitted.transform(["good"])


@pytest.mark.slow
def test_a_vector_depends_on_its_own_row_and_on_trained_weights_only(models):
    import torch

    from dabench_encoders.network import loaded

    cases = {"bert": ["good", "bad bad book"], "vit": photographs("red", "blue")}
    for name, rows in {**cases, "resnet": cases["vit"]}.items():
        model = find_encoder(str(models / name)).model
        together = model.encode(rows)
        loaded.cache_clear()
        torch.rand(1)
        assert np.allclose(model.encode(rows[:1]), together[:1], atol=1e-5)
        assert not np.allclose(*together)
    with pytest.raises(DabenchError, match="pixel_values"):
        embed(["good"], find_encoder(str(models / "vit")))


@pytest.mark.parametrize(
    ("name", "trained"), [("bert", ".1."), ("vit", ".1."), ("resnet", "stages.1.")]
)
@pytest.mark.slow
def test_fine_tuning_trains_the_stated_layers_alone(models, name, trained):
    from dabench_deep.methods import MCC

    texts = ["good book", "bad book", "good pan", "bad pan"]
    rows = texts if name == "bert" else photographs("red", "blue", "darkred", "navy")
    method = MCC(encoder=str(models / name), trained_layers=1, epochs=10)
    before = find_encoder(str(models / name)).model.encode(rows)
    first, last = method.fit_grid(rows, [[1, 0, 1, 0]] * 2, rows, [{"checkpoint": 1}, {}])
    kept = [key for key in last.weights_ if key.startswith("backbone") and key.endswith("weight")]
    assert all(trained in key for key in kept)
    assert any(not np.array_equal(first.weights_[key], last.weights_[key]) for key in kept)
    assert last.curve_[-1]["cross_entropy"] < last.curve_[0]["cross_entropy"]
    assert last.predict(rows).shape == (4,)
    assert np.array_equal(find_encoder(str(models / name)).model.encode(rows), before)
    with pytest.raises(UsageError, match="2 layers"):
        method.set_params(trained_layers=3).fit(rows, [1, 0, 1, 0], rows)


def state_pooling(folder, settings):
    (folder / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling/config.json").write_text(json.dumps(settings))


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({"pooling_mode_cls_token": True}, lambda states: states[0]),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode_mean_tokens": True}, lambda states: states.mean(0)),
        ({"pooling_mode": "weightedmean"}, lambda states: np.average(states, 0, [1, 2, 3])),
        (
            {"pooling_mode_max_tokens": True, "pooling_mode_mean_sqrt_len_tokens": True},
            lambda states: np.r_[states.max(0), states.sum(0) / 3**0.5],
        ),
    ],
)
@pytest.mark.slow
def test_a_text_is_pooled_as_its_model_states(models, tmp_path, settings, pool):
    import torch
    import transformers as hf

    state_pooling(folder := shutil.copytree(models / "bert", tmp_path / "model"), settings)
    states = hf.BertModel.from_pretrained(folder)(torch.tensor([[2, 5, 3]])).last_hidden_state
    padded, _ = find_encoder(str(folder)).model.encode(["good", "bad bad book"])
    assert np.allclose(padded, pool(states[0].detach().numpy()), atol=1e-5)


@pytest.mark.slow
def test_texts_that_are_encoded_in_parts_keep_their_order(models, monkeypatch):
    monkeypatch.setattr("dabench_encoders.network.TOKENS_ON_A_PROCESSOR", 10)
    encode = find_encoder(str(models / "bert")).model.encode
    texts = ["good", "bad bad book good bad", "", "bad book", "book"]
    assert np.allclose(encode(texts), [encode([text])[0] for text in texts], atol=1e-5)


@pytest.mark.slow
def test_what_was_fitted_with_the_mean_keeps_it(models, tmp_path):
    from dabench_deep.methods import DeepSource

    folder, texts = shutil.copytree(models / "bert", tmp_path / "model"), ["good book", "bad"]
    features = CentredEmbedding.fit(texts, str(folder))
    network = DeepSource(encoder=str(folder), epochs=1).fit(texts, [0, 1], texts)
    before = features.transform(texts), network.predict_proba(texts)
    state_pooling(folder, {"pooling_mode_cls_token": True})
    assert not np.allclose(CentredEmbedding.fit(texts, str(folder)).transform(texts), before[0])
    assert np.array_equal(features.transform(texts), before[0])
    assert np.array_equal(network.predict_proba(texts), before[1])
    (folder / "added.txt").write_text("another model")
    with pytest.raises(DataError, match="which is now"):
        network.predict(texts)
    # As an earlier release saved it.
    del network.encoder_
    assert np.array_equal(network.predict_proba(texts), before[1])


@pytest.mark.slow
def test_embedding_moves_the_model_to_a_gpu(models, monkeypatch):
    import torch

    from dabench_encoders.network import PretrainedNetwork

    devices = []
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(PretrainedNetwork, "to", lambda self, device: devices.append(device))
    find_encoder(str(models / "bert")).model.encode(["good"])
    assert devices == ["mps"]


@pytest.mark.slow
def test_a_changed_encoder_parameter_gives_a_new_run(models, tmp_path):
    folder, texts = shutil.copytree(models / "bert", tmp_path / "model"), ["good", "bad"] * 4
    y, params = [0, 1] * 4, {"encoder": str(folder), "epochs": 1}
    task = dabench.Task(X_source=texts, y_source=y, X_target=texts, y_test=y, inputs="text")

    def run():
        (result,) = dabench.run("deep-source", task, params=params, results=tmp_path / "out")
        assert result.status == "ok"
        return result

    first = run()
    assert run().cached
    weights = bytearray((folder / "model.safetensors").read_bytes())
    weights[-4] ^= 1
    (folder / "model.safetensors").write_bytes(weights)
    assert not (second := run()).cached and second.key != first.key


@pytest.mark.slow
def test_a_first_deep_run_on_folders_of_photographs(models, tmp_path):
    for domain, shade in (("studio", 255), ("street", 200)):
        for name, channel in (("mugs", 0), ("pens", 2)):
            (tmp_path / domain / name).mkdir(parents=True)
            for number in range(6):
                colour = tuple((shade - number) * np.eye(3, dtype=int)[channel])
                Image.new("RGB", (12, 9), colour).save(tmp_path / domain / name / f"{number}.png")
    line = "run --method deep-source --source-file studio --target-file street --features raw"
    options = "--encoder", models / "vit", "--json"
    first, again = (json_lines(command(*line.split(), *options, cwd=tmp_path)) for _ in range(2))
    assert (first[0]["status"], first[0]["cached"], again[0]["cached"]) == ("ok", False, True)


@pytest.mark.slow
def test_a_resnet_of_timms_gives_what_its_weights_compute(tmp_path):
    need_torch()
    import torch
    from safetensors.torch import save_file
    from torch import nn

    def block(before, after, stride):
        parts = nn.ModuleDict()
        for number, (width, step) in enumerate([(before, stride), (after, 1)], 1):
            parts[f"conv{number}"] = nn.Conv2d(width, after, 3, step, 1, bias=False)
            parts[f"bn{number}"] = nn.BatchNorm2d(after)
        if stride > 1:
            shrink = nn.Conv2d(before, after, 1, stride, bias=False)
            parts["downsample"] = nn.Sequential(shrink, nn.BatchNorm2d(after))
        return parts

    torch.manual_seed(0)
    net = nn.ModuleDict({"conv1": nn.Conv2d(3, 64, 7, 2, 3, bias=False), "bn1": nn.BatchNorm2d(64)})
    for number, (before, after) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        blocks = [block(before, after, after // before), block(after, after, 1)]
        net[f"layer{number}"] = nn.ModuleList(blocks)
    net["fc"] = nn.Linear(512, 3)
    save_file(net.eval().state_dict(), tmp_path / "model.safetensors")
    stated = {"input_size": [3, 32, 32], "mean": [0.5, 0.4, 0.3], "std": [0.2, 0.5, 0.1]}
    config = {"architecture": "resnet18", "pretrained_cfg": stated}
    (tmp_path / "config.json").write_text(json.dumps(config))

    red = (torch.tensor([1.0, 0, 0]) - torch.tensor(stated["mean"])) / torch.tensor(stated["std"])
    x = net.bn1(net.conv1(red[None, :, None, None].expand(1, 3, 32, 32))).relu()
    x = nn.functional.max_pool2d(x, 3, 2, 1)
    for parts in (parts for number in "1234" for parts in net[f"layer{number}"]):
        y = parts.bn2(parts.conv2(parts.bn1(parts.conv1(x)).relu()))
        x = (y + (parts.downsample(x) if "downsample" in parts else x)).relu()
    ours = find_encoder(str(tmp_path)).model.encode(photographs("red"))
    np.testing.assert_allclose(ours, x.mean(dim=(2, 3)).detach(), atol=1e-5)


@pytest.fixture
def e5(monkeypatch):
    need_torch()
    monkeypatch.delenv("DABENCH_OFFLINE")
    try:
        return find_encoder(None).model.folder()
    except DabenchError as error:
        skip_unless_ci(str(error))


@pytest.mark.slow
def test_e5_keeps_its_prefix_in_a_folder_of_any_name(e5, tmp_path):
    import transformers as hf

    for part in (hf.AutoModel, hf.AutoTokenizer):
        part.from_pretrained(e5).save_pretrained(tmp_path / "mine")
    texts = ["This kettle leaks."]
    assert np.allclose(embed(texts, find_encoder(str(tmp_path / "mine"))), embed(texts), atol=1e-6)


@pytest.mark.slow
def test_the_real_encoder_gives_the_vectors_that_saved_models_were_fitted_on(e5):
    texts = ["A wonderful film.", "This kettle leaks.", "I loved the movie!", "It drips water."]
    # The first four numbers of each, as ONNX Runtime computed them from the same weights.
    expected = [
        [-0.076351, 0.016563, 0.001362, -0.003138],
        [-0.066741, 0.061662, 0.026853, 0.012089],
    ]
    assert np.allclose(embed([texts[1], "word " * 900])[:, :4], expected, atol=1e-5)
    X = CentredEmbedding.fit(texts).transform(texts)
    assert (X @ X.T - 2 * np.eye(4)).argmax(axis=1).tolist() == [2, 3, 0, 1]
