"""A pretrained model as a torch module from texts or photographs to vectors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from dabench import DabenchError
from dabench.toolkit import thread_count
from dabench_encoders import timm_models
from dabench_encoders.devices import available_devices, repeatable
from dabench_encoders.usage import E5

MAX_TOKENS = 512
# Far more than MAX_TOKENS can cover, so that a huge text is not tokenised in vain.
MAX_CHARACTERS = 20_000
# In one pass. A processor is fastest while the activations stay in its cache.
TOKENS_ON_A_PROCESSOR, TOKENS_ON_A_GPU = 1024, 8192
# The E5 models' cards ask for this prefix when their vectors serve as features.
E5_NAMES = ("intfloat/e5-", "intfloat/multilingual-e5-")
E5_PREFIX = "query: "


class PretrainedNetwork(nn.Module):
    """Texts are pooled as the identity's marks say, and photographs give the pooled output."""

    def __init__(self, folder: Path, identity: str, inputs: str) -> None:
        super().__init__()
        marks = identity.split("+")[1:]
        self.identity, self.inputs = identity, inputs
        self.prefix = E5_PREFIX if identity.startswith(E5_NAMES) or E5 in marks else ""
        self.poolings = [mark for mark in marks if mark != E5] or ["mean"]
        try:
            with _quietly():
                self.model, self.has_pooler = _model(folder, inputs)
                self.prepare = _tokenizer(folder) if inputs == "text" else _processor(folder)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise DabenchError(
                f"Cannot use {identity} as an encoder of {inputs}: {cause.rstrip('.')}. Choose a "
                f"model of {inputs} that transformers knows, with its weights in safetensors."
            ) from error

    def forward(self, rows: Sequence[Any]) -> Tensor:
        """Encode texts, photographs, or a tensor of RGB images with values from 0 to 1."""
        is_text = self.inputs == "text"
        return self._of_tokens(*self._tokens(rows)) if is_text else self._photographs(rows)

    def in_parts(self, texts: Sequence[str], most_tokens: int) -> Tensor:
        """Encode texts of like length together, so that little work is spent on padding."""
        ids, mask = self._tokens(texts)
        lengths, order = mask.sum(dim=1).sort(descending=True, stable=True)
        parts, start = [], 0
        while start < len(order):
            width = max(1, int(lengths[start]))
            rows = order[start : start + max(1, most_tokens // width)]
            parts.append(self._of_tokens(ids[rows, :width], mask[rows, :width]))
            start += len(rows)
        return torch.cat(parts)[order.argsort()]

    def _tokens(self, rows: Sequence[str]) -> tuple[Tensor, Tensor]:
        texts = [self.prefix + t[:MAX_CHARACTERS].encode(errors="replace").decode() for t in rows]
        positions = getattr(self.model.config, "max_position_embeddings", MAX_TOKENS)
        limit = min(MAX_TOKENS, positions, self.prepare.model_max_length)
        tokens = self.prepare(
            texts, padding=True, truncation=True, max_length=limit, return_tensors="pt"
        ).to(next(self.parameters()).device)
        return tokens["input_ids"], tokens["attention_mask"]

    def _of_tokens(self, ids: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
        return torch.cat([_pooled(states, mask, mode) for mode in self.poolings], dim=1)

    def _photographs(self, rows: Sequence[Any]) -> Tensor:
        pixels = self._pixels(rows).to(next(self.parameters()).device)
        if self.model.config.model_type == "resnet" and pixels.is_cpu:
            # A processor's convolutions take about a sixth less time in this layout.
            pixels = pixels.contiguous(memory_format=torch.channels_last)
        output = self.model(pixel_values=pixels)
        pooled = getattr(output, "pooler_output", None) if self.has_pooler else None
        vectors: Tensor = output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)
        return vectors

    def _pixels(self, rows: Any) -> Tensor:
        if not isinstance(rows, Tensor):
            # One at a time, so that only one is ever held at its full size.
            return torch.cat([self._prepared(row.open()) for row in rows])
        black, white = self._black_and_white.to(rows.device)
        if rows.shape[2:] != black.shape[1:]:
            rows = nn.functional.interpolate(rows, black.shape[1:], mode="bilinear", antialias=True)
        return torch.lerp(black, white, rows)

    @cached_property
    def _black_and_white(self) -> Tensor:
        """What the processor makes of two plain images, which gives its size and its scale."""
        from PIL import Image

        plain = (Image.new("RGB", (224, 224), colour) for colour in ("black", "white"))
        return torch.cat([self._prepared(image) for image in plain])

    def _prepared(self, image: Any) -> Tensor:
        return self.prepare(image, return_tensors="pt")["pixel_values"]


def encode(folder: Path, identity: str, rows: Sequence[Any]) -> Any:
    network = loaded(folder, identity, "text" if isinstance(rows[0], str) else "photographs")
    threads = torch.get_num_threads()
    device = available_devices()[0]
    network.to(device)
    torch.set_num_threads(thread_count())
    try:
        with torch.inference_mode(), repeatable(device):
            if network.inputs != "text":
                return network(rows).cpu().numpy()
            most = TOKENS_ON_A_PROCESSOR if device == "cpu" else TOKENS_ON_A_GPU
            return network.in_parts(rows, most).cpu().numpy()
    finally:
        torch.set_num_threads(threads)


@lru_cache(maxsize=1)
def loaded(folder: Path, identity: str, inputs: str) -> PretrainedNetwork:
    """Return a network that callers share. Copy it before training it."""
    # Loading draws random numbers, and whether it happens depends on this cache.
    with torch.random.fork_rng(devices=[]):
        return PretrainedNetwork(folder, identity, inputs).eval()


def _pooled(states: Tensor, mask: Tensor, mode: str) -> Tensor:
    """Reduce (rows, tokens, width) to (rows, width). Padding is on the right, where mask is 0."""
    if mode == "cls":
        return states[:, 0]
    if mode == "lasttoken":
        return states[torch.arange(len(states), device=states.device), mask.sum(1) - 1]
    if mode == "max":
        return states.masked_fill(mask[..., None] == 0, torch.finfo(states.dtype).min).amax(1)
    weights = mask * mask.cumsum(1) if mode == "weightedmean" else mask
    total = weights.sum(1, keepdim=True).clamp(min=1)
    divisor = total.sqrt() if mode == "mean_sqrt_len_tokens" else total
    return (states * weights[..., None]).sum(1) / divisor


def _model(folder: Path, inputs: str) -> tuple[Any, bool]:
    """Return the part of the model that reads these inputs, and whether its pooler was trained."""
    if inputs != "text" and (resnet := timm_models.plain_resnet(folder)):
        return resnet, True
    model, report = transformers.AutoModel.from_pretrained(
        folder,
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    if untrained := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ValueError(f"its files lack weights such as {untrained[0]}")
    tower, argument = (
        ("text_model", "input_ids") if inputs == "text" else ("vision_model", "pixel_values")
    )
    if hasattr(model, tower):
        model = getattr(model, tower)
    elif model.main_input_name != argument:
        raise ValueError(f"it takes {model.main_input_name}")
    elif getattr(model.config, "is_encoder_decoder", False):
        model = model.get_encoder()
    return model, not report["missing_keys"]


def _tokenizer(folder: Path) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # Without its files a tokenizer still loads, and makes every word unknown.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise ValueError("its tokenizer's files are missing")
    tokenizer.padding_side = "right"
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer


def _processor(folder: Path) -> Any:
    # Always Pillow, so that the vectors do not depend on whether torchvision is installed.
    return timm_models.processor(folder) or transformers.AutoImageProcessor.from_pretrained(
        folder, backend="pil", trust_remote_code=False
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide the loader's progress bar and its list of the unused weights of a model's head."""
    logging = transformers.logging
    verbosity = logging.get_verbosity()
    bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
