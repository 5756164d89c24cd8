"""Photographs that are decoded only when they are needed, and folders of them."""

import hashlib
import io
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dabench.core.errors import DabenchError, DataError
from dabench.core.resources import thread_count

# Pillow knows more formats, and hands some of them to other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif")
MAX_PIXELS, MAX_FILE_BYTES, MAX_FILES = 80_000_000, 2**28, 1_000_000
MAX_ASPECT = 100
NAMED_FILES = 20
FILES_IN_A_BATCH = 64
SYSTEM_FILES = ("Thumbs.db", "desktop.ini", "__MACOSX")
# Office-31 keeps each domain's class folders in a folder of this name.
IMAGES = "images"


class Photograph:
    """An image file, or its bytes. Its content identifies it, since a path can name its class."""

    # There may be a million, and a path takes less memory as text.
    __slots__ = ("_content", "digest")

    def __init__(self, content: bytes | Path) -> None:
        self._content = os.fspath(content)
        self.digest = hashlib.sha256(self._bytes()).hexdigest()

    def open(self) -> Any:
        """Return it as an upright PIL image in RGB, on white where it was transparent."""
        from PIL import Image, ImageOps

        content = self._bytes()
        if hashlib.sha256(content).hexdigest() != self.digest:
            raise DataError("An image file changed while it was in use. Run the command again.")
        image = ImageOps.exif_transpose(_undecoded(content))
        if image.mode.startswith("I;16"):
            # Pillow would clip these levels to 255, and leave the image white.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return image.convert("RGB")

    def _bytes(self) -> bytes:
        content = self._content
        return content if isinstance(content, bytes) else Path(content).read_bytes()

    def __repr__(self) -> str:
        return f"Photograph({self.digest})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Photograph) and other.digest == self.digest

    def __hash__(self) -> int:
        return hash(self.digest)


@dataclass(frozen=True, eq=False)
class ImageFolder:
    """A folder's photographs, in the order of their ``files``, which are paths within it.

    ``labels`` are the names of their class folders, or None for a flat folder. A folder of
    ``domains`` has each image's, and its ``splits`` if its lists set test images apart.
    """

    name: str
    photographs: NDArray[Any]
    files: list[str]
    labels: list[str] | None
    warnings: list[str]
    domains: list[str] | None = None
    splits: list[str] | None = None


def read_image_folder(path: str | Path, name: str = "") -> ImageFolder:
    """Read a folder of class folders, or of images. What cannot be used is named and skipped."""
    folder, name = Path(path).expanduser().resolve(), name or str(path)
    files = _files_in(folder, name)
    found: dict[str, Photograph] = {}
    skipped = []
    for file, outcome in zip(files, _checked([f"{folder}/{file}" for file in files]), strict=True):
        if isinstance(outcome, DataError):
            skipped.append(f"{file!r} ({outcome})")
        else:
            found[file] = outcome
    notes = [f"Skipped in {name}: {_listed(skipped)}."] if skipped else []
    if not found:
        advice = f"{name} holds no usable image. The formats are {', '.join(FORMATS)}."
        raise DataError(" ".join([advice, *notes]))
    places = list(found)
    if all(file.startswith(f"{IMAGES}/") for file in places):
        places = [file.partition("/")[2] for file in places]
    loose = [file for file in places if "/" not in file]
    if 0 < len(loose) < len(found):
        raise DataError(
            f"{name} holds images both in class folders and beside them, such as {loose[0]!r}. "
            "Put each in the folder of its class, or all in one flat folder."
        )
    labels = None if loose else [file.partition("/")[0] for file in places]
    return ImageFolder(name, np.array([*found.values()], object), list(found), labels, notes)


def as_photographs(rows: Sequence[Any], name: str) -> NDArray[Any]:
    """Return paths, files' bytes or PIL images as photographs. Each has a label, so all count."""
    photographs, faults = np.empty(len(rows), object), []
    for position, (row, outcome) in enumerate(zip(rows, _checked(rows), strict=True)):
        photographs[position] = outcome
        if isinstance(outcome, DataError):
            shown = repr(str(row)) if isinstance(row, str | PathLike) else f"row {position}"
            faults.append(f"{shown} ({outcome})")
    if faults:
        raise DataError(
            f"{name} has rows that are no usable image: {_listed(faults)}. Give paths from this "
            "folder or PIL images, or drop those rows and their labels."
        )
    return photographs


def listed_photographs(rows: Sequence[Any], folders: Sequence[Path], name: str) -> NDArray[Any]:
    """Return the images that a list or a table names. Its paths start in one of these folders."""

    def within(folder: Path, row: Any) -> Any:
        return folder / row if isinstance(row, str | PathLike) else row

    def found(folder: Path) -> int:
        sample = [within(folder, row) for row in rows[:NAMED_FILES]]
        return sum(isinstance(each, Photograph) for each in _checked(sample))

    start = max(folders, key=found)
    return as_photographs([within(start, row) for row in rows], name)


def _checked(rows: Sequence[Any]) -> list[Any]:
    """Return each row's photograph or `DataError`. Pillow's decoders let threads run together."""
    if all(isinstance(row, Photograph) for row in rows):
        return list(rows)
    if find_spec("PIL") is None:
        raise DabenchError('Images need Pillow: in dabench\'s folder, run `pip install ".[deep]"`.')
    from joblib import Parallel, delayed

    def outcome(row: Any) -> Any:
        try:
            return _as_photograph(row)
        except DataError as fault:
            # A new one, since a traceback would keep the file's content.
            return DataError(*fault.args)

    # Threads restore the filters of warnings in any order, so this restores them last.
    with warnings.catch_warnings(action="ignore"):
        parallel = Parallel(thread_count(), backend="threading", batch_size=FILES_IN_A_BATCH)
        return list(parallel(map(delayed(outcome), rows)))


def _as_photograph(row: Any) -> Any:
    from PIL import Image

    if isinstance(row, str | PathLike):
        return _checked_photograph(Path(row).expanduser().absolute())
    if isinstance(row, Image.Image):
        return _checked_photograph(_as_png(row))
    if isinstance(row, bytes):
        return _checked_photograph(row)
    if not hasattr(row, "open"):
        raise DataError(f"of type {type(row).__name__}")
    return row


def _as_png(image: Any) -> bytes:
    """Return its pixels alone, without the name of the file that it may have come from."""
    from PIL import ImageOps

    file = io.BytesIO()
    try:
        upright = ImageOps.exif_transpose(image)
        if upright.mode != "I;16":
            upright = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
        upright.save(file, "PNG", compress_level=1)
    except Exception:
        raise DataError("closed or damaged") from None
    return file.getvalue()


def _files_in(folder: Path, name: str) -> list[str]:
    """List files at any depth, as paths within the folder."""
    try:
        files = list(islice(_walk(folder), MAX_FILES + 1))
    except OSError as error:
        raise DataError(f"Cannot read the folder {name}: {error.strerror}.") from None
    if len(files) > MAX_FILES:
        raise DataError(f"{name} has over {MAX_FILES:,} files. Use a part of it.")
    # Folder by folder, since the slash itself would sort after a space or a hyphen.
    return sorted(files, key=lambda file: os.path.normcase(file.replace("/", "\0")))


def _walk(folder: Path, within: str = "") -> Iterator[str]:
    """A class folder may be a link; deeper links are not followed."""
    with os.scandir(folder / within) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name in SYSTEM_FILES:
                continue
            if not Path(entry).is_dir():
                yield within + entry.name
            elif within in ("", f"{IMAGES}/") or not entry.is_symlink():
                yield from _walk(folder, f"{within}{entry.name}/")


def _checked_photograph(file: Path | bytes) -> Photograph:
    from PIL import UnidentifiedImageError

    try:
        image = _undecoded(file if isinstance(file, bytes) else _content_of(file))
        # Only decoding finds a truncated file. A JPEG decodes far quicker at a small size.
        image.draft(None, (1, 1))
        image.load()
        image.getexif()
    except DataError:
        raise
    except UnidentifiedImageError:
        raise DataError("not an image of a known format") from None
    except PermissionError:
        raise DataError("no permission to read it") from None
    except Exception:
        # Each of Pillow's decoders has exceptions of its own.
        raise DataError("damaged") from None
    return Photograph(file)


def _content_of(file: Path) -> bytes:
    if not file.is_file():
        raise DataError("not a file" if file.exists() else "missing")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise DataError(f"over {MAX_FILE_BYTES >> 20} MB")
    return file.read_bytes()


def _undecoded(content: bytes) -> Any:
    from PIL import Image

    too_large = DataError(f"over {MAX_PIXELS // 10**6} million pixels")
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content), formats=FORMATS)
    except Image.DecompressionBombError:
        raise too_large from None
    if image.width * image.height > MAX_PIXELS:
        raise too_large
    # An encoder scales the short side to a few hundred pixels, and the long one with it.
    if max(image.size) > MAX_ASPECT * min(image.size):
        raise DataError(f"one side over {MAX_ASPECT} times the other")
    return image


def _listed(faults: list[str]) -> str:
    more = f", and {len(faults) - NAMED_FILES:,} more" if len(faults) > NAMED_FILES else ""
    return ", ".join(faults[:NAMED_FILES]) + more
