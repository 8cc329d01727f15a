"""Texts as unit vectors on one scale, whatever the model: about 0 for unrelated texts, 1 for the same."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from prefect_digest.memory import background, runtimes, words
from prefect_digest.memory.runtimes import Vectors
from prefect_digest.memory.settings import DEFAULT_MODEL
from prefect_digest.text import encodable

_MOST_CHARACTERS = 1000
# Unrelated sentences, each beside its Chinese. They show how a model scales, and whether it reads Chinese.
_PROBES = {
    "The central bank raised interest rates.": "央行上调了利率。",
    "Our team won the football final.": "我们队赢得了足球决赛。",
    "Heavy rain flooded the village.": "暴雨淹没了村庄。",
    "Doctors are testing a new vaccine.": "医生正在测试一种新疫苗。",
    "The singer released another album.": "这位歌手又发行了一张专辑。",
    "A judge sent the thief to prison.": "法官把小偷送进了监狱。",
    "This software update fixes a crash.": "这次软件更新修复了崩溃问题。",
    "Astronomers found a distant planet.": "天文学家发现了一颗遥远的行星。",
    "Voters will choose a president in May.": "选民将在五月选出总统。",
    "Boil the noodles for three minutes.": "把面条煮三分钟。",
    "The railway bridge is closed for repairs.": "铁路桥因维修而关闭。",
    "Children went back to school today.": "孩子们今天返校了。",
}


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled.astype(np.float32)


def pack(vector: Vectors) -> bytes:
    return vector.astype("<f2").tobytes()


def unpack(packed: Sequence[bytes]) -> Vectors:
    return np.frombuffer(b"".join(packed), dtype="<f2").reshape(len(packed), -1).astype(np.float32)


class Embedder:
    """Loads its model when first asked for a vector."""

    def __init__(self, model: str, signature: str) -> None:
        self.model = model
        self.signature = signature
        """Vectors may be compared only if this is the same for both."""

    @cached_property
    def _encode(self) -> runtimes.Encode:
        return runtimes.load(self.model)

    def get_ready(self) -> None:
        """Load the model if it is at hand. A download is left to the work that needs it."""
        if runtimes.is_at_hand(self.model):
            self.embed(["Ready.", "就绪。"])

    @cached_property
    def _probes(self) -> Vectors:
        return unit(self._encode(list(_PROBES)))

    @cached_property
    def _common(self) -> Vectors:
        """What the model gives every text. Some models score any two texts above 0.7."""
        probes = self._probes
        unrelated = (probes @ probes.T)[np.triu_indices(len(probes), 1)].mean()
        common: Vectors = probes.mean(axis=0) * (unrelated > 0.15)
        return common

    @cached_property
    def is_multilingual(self) -> bool:
        if self.model == DEFAULT_MODEL:
            return False
        chinese = self._from_model(list(_PROBES.values()))
        nearest = (chinese @ unit(self._probes - self._common).T).argmax(axis=1)
        return bool((nearest == np.arange(len(_PROBES))).mean() > 0.9)

    def _from_model(self, texts: Sequence[str]) -> Vectors:
        vectors = unit(self._encode(texts))
        return vectors if self.model == DEFAULT_MODEL else unit(vectors - self._common)

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row for each of one or more texts."""
        texts = [encodable(text[:_MOST_CHARACTERS]) for text in texts]
        shares = np.array([[words.unspaced_share(text)] for text in texts], dtype=np.float32)
        if not shares.any() or self.is_multilingual:
            return self._from_model(texts)
        # An English model finds all Chinese alike, so that part of a text is hashed instead.
        rest = [
            " ".join(words.TOKEN.findall(words.UNSPACED_RUN.sub(" ", text))) if share else text
            for text, share in zip(texts, shares, strict=True)
        ]
        read = self._from_model(rest)
        hashed = unit(np.array([_hashed(text, read.shape[1]) for text in texts]))
        return unit((np.sqrt(1 - shares) * read + np.sqrt(shares) * hashed).astype(np.float32))

    @property
    def reads_in_context(self) -> bool:
        """Only for the default model is it known what the likeness of two words in context amounts to."""
        return self.model == DEFAULT_MODEL and isinstance(self._encode, runtimes.OnnxModel)

    def in_context(self, sentence: Sequence[str]) -> Vectors:
        """A vector for each word, as the sentence uses it."""
        assert isinstance(self._encode, runtimes.OnnxModel)
        return self._encode.in_context(sentence)

    def refreshed(self, rows: Sequence[Any], text_of: Callable[[Any], str]) -> Vectors:
        """The vectors of one or more ledger rows: as stored if this model made them, else made anew."""
        stale = [text_of(row) for row in rows if row.model != self.signature]
        fresh = map(pack, self.embed(stale) if stale else [])
        return unpack([row.vector if row.model == self.signature else next(fresh) for row in rows])


def _hashed(text: str, size: int) -> Vectors:
    counts = Counter(words.characters(text))
    for run in words.UNSPACED_RUN.findall(text):
        counts.update(words.character_pairs(run))
    vector = np.zeros(size, dtype=np.float32)
    if counts:
        codes = np.array([background.code(gram) for gram in counts], dtype=np.uint32)
        rarity = -np.log(background.shares(codes) + 0.002)
        weights = rarity * np.log1p(list(counts.values()))
        # Four places a gram, so that one collision cannot make two texts alike.
        for multiplier in (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F):
            mixed = (codes.astype(np.uint64) * np.uint64(multiplier) >> np.uint64(32)).astype(np.int64)
            np.add.at(vector, (mixed >> 1) % size, weights * (1 - 2 * (mixed & 1)))
    return vector


def embedder_for(model: str) -> Embedder:
    return _embedder(model, f"{model}|{'onnx' if runtimes.runs_on_onnx(model) else 'library'}|2")


_embedder = cache(Embedder)
