"""A pretrained sentence encoder in ONNX format, which turns texts into vectors (Reimers and Gurevych, 2019)."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..options import LearningError

_MODEL, _VOCABULARY = "onnx/model.onnx", "tokenizer.json"
_MOST_TOKENS = 64
_BATCH = 32


class Encoder:
    def __init__(self, name: str, revision: str = "") -> None:
        """`name` is a folder, or a model on the Hugging Face hub. `revision` is its commit, or else the latest."""
        # ONNX Runtime starts to report to Microsoft when it is imported, unless this is set (its Privacy.md).
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import onnxruntime
            from huggingface_hub import hf_hub_download, try_to_load_from_cache
            from tokenizers import Padding, Tokenizer, Truncation
        except ImportError:
            raise LearningError('An encoder needs ONNX Runtime. Install withprob with the extra "encoder".') from None
        onnxruntime.disable_telemetry_events()  # the calling program may have imported it already

        def from_hub(file: str, commit: str) -> str:
            # hf_hub_download may send a request for its User-Agent, even when it has the file.
            cached = try_to_load_from_cache(name, file, revision=commit) if commit else None
            return cached if isinstance(cached, str) else hf_hub_download(name, file, revision=commit or None)

        self.revision = ""
        """The commit that was loaded. A folder has none."""
        try:
            if Path(name).is_dir():
                vocabulary, model = str(Path(name, _VOCABULARY)), str(Path(name, _MODEL))
            else:
                vocabulary = from_hub(_VOCABULARY, revision)
                self.revision = Path(vocabulary).parent.name  # the cache has a folder for each commit
                model = from_hub(_MODEL, self.revision)
            self._session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(vocabulary)
        except Exception as error:  # the three libraries share no narrower class
            wanted = f"It must be a folder or a Hugging Face model with {_MODEL} and {_VOCABULARY}."
            raise LearningError(f"The encoder {name} cannot be loaded. {wanted} {error}") from None
        tokenizer.padding, tokenizer.truncation = Padding(), Truncation(_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()

    def __call__(self, texts: Sequence[str]) -> Floats:
        """Give a vector of length 1 for each of one or more texts: the mean over its tokens."""
        # Texts of one length go together, so that little of a batch is padding.
        order = np.argsort([len(text) for text in texts], kind="stable")
        batches = np.split(order, range(_BATCH, len(order), _BATCH))
        sums = np.vstack([self._sums([texts[number] for number in batch]) for batch in batches])[np.argsort(order)]
        vectors: Floats = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9)
        return vectors

    def _sums(self, texts: list[str]) -> Floats:
        encodings = self._tokenizer.encode_batch(texts)
        tokens, mask = np.array([(one.ids, one.attention_mask) for one in encodings], np.int64).swapaxes(0, 1)
        inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)}
        states = self._session.run(None, {one.name: inputs[one.name] for one in self._session.get_inputs()})[0]
        sums: Floats = np.einsum("btd,bt->bd", states, mask.astype(np.float32))
        return sums


def kept_encoder(name: str, revision: str) -> Encoder:
    """Load an encoder once for all the small changes that a process follows, unless its folder is written to."""
    model = Path(name, _MODEL)
    return _kept(name, revision, model.stat().st_mtime_ns if model.exists() else 0)


@lru_cache(2)
def _kept(name: str, revision: str, _written: int) -> Encoder:
    return Encoder(name, revision)
