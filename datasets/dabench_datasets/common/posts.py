"""The features of text, and the encoding of newsgroup posts and tweets."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

from numpy.typing import NDArray

from dabench import TaskRequest
from dabench.core.schema import Schema
from dabench.registry.digests import code_digest
from dabench_datasets.common.encoding import Encoded, Encoding
from dabench_datasets.common.stored import Named, stored

OPENING_WORDS, OPENING_CHARACTERS = 6, 300
_ADDED_IN_PASSING_ON = re.compile(r"http\S*|[@#]\w+|\brt\b")
_WORD = re.compile(r"\w+")


def text_features(texts: Sequence[str], n_fitted: int, request: TaskRequest) -> Named:
    """Return the features that a request asks for, fitted on the first ``n_fitted`` texts."""
    options = request.options

    def encode() -> Named:
        # Imported late, since raw and stored rows need no scikit-learn.
        from dabench.data.columns.text import fit_text

        most, encoder = options["max_features"], options.get("encoder")
        fitted = fit_text(texts[:n_fitted], request.features, most, encoder)
        return fitted.transform(texts), fitted.names

    if request.features == "embedding":
        # The encoders keep each text's vector themselves.
        return encode()
    return stored(encode, (texts, n_fitted, request.features, options, code_digest(text_features)))


class Posts(Encoding):
    """Text, with the features of a user's text. They get no names, as the words name people."""

    inputs = "text"

    def features(self, values: NDArray[Any], n_fitted: int, request: TaskRequest) -> Encoded:
        X, _ = text_features(values.tolist(), n_fitted, request)
        kind = "embedding" if request.features == "embedding" else "words"
        return Encoded(X, schema=Schema.of([(kind, "text", X.shape[1])]))

    def raw(self, values: NDArray[Any]) -> NDArray[Any]:
        return values

    def fingerprint(self, row: Any) -> Hashable:
        """Return the opening words, as a retweet gains names, tags and links, and loses its end."""
        opening = _ADDED_IN_PASSING_ON.sub(" ", row[:OPENING_CHARACTERS].casefold())
        return " ".join(_WORD.findall(opening)[:OPENING_WORDS])
