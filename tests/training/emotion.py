"""Trains the model of emotion and bad news, and writes its weights into the package.

uv run --with scipy python -m tests.training.emotion DATA [--folds 5]

DATA holds goemotions_train.tsv (Demszky et al. 2020) and brighter_zh_train.tsv (Muhammad et al.
2025), as rows of a group, a tab and a text. `emotion_rows/` is model-written and model-labelled.
With `--folds` it writes nothing, and scores each row by a model that has not seen it.

Each head is a logistic regression over a text's grams. A word's weight is a part of its own plus
a linear map of its meaning, so a word that no row has still gets one. Only the sums are shipped.
"""

import argparse
import functools
import tempfile
from collections import Counter
from pathlib import Path
from zlib import crc32

import numpy as np
from scipy import sparse
from scipy.special import softmax

from tests.bench.emotions import report_groups, report_news
from tests.training.emotion_examples import (
    PUBLIC,
    for_emotions,
    for_news,
    for_vectors,
    group_of,
    read,
)
from tests.training.emotion_meanings import meanings, sentence_vectors
from voice_companion.core.emotion import GROUPS
from voice_companion.engines.classifiers import emotion_features as features
from voice_companion.engines.classifiers.emotion import (
    EMOTIONS,
    WEIGHTS,
    LearnedEmotion,
    NewsOdds,
)
from voice_companion.engines.embeddings import shared_embedder

KINDS_OF_NEWS = NewsOdds._fields
DIMENSIONS, MOST_GRAMS = 192, 100_000
STEPS, RATE = 70, 0.25
# How hard each head holds down a gram's own weight, and the map of meanings.
DECAYS = {"group": (0.5, 0.5), "within": (0.15, 0.15), "news": (0.25, 0.15)}
VECTOR_DECAY, BIAS_INPUT = 1e-4, 0.3

grams = functools.cache(features.grams)


class Vocabulary:
    def __init__(self, found, vectors):
        counts = Counter(gram for row in found for gram in grams(row.text))
        written = {gram for row in found if row.source not in PUBLIC for gram in grams(row.text)}
        meant = [*vectors, *(features.DENIED + word for word in vectors)]
        others = {gram for gram, count in counts.items() if count > 1} | written
        self.grams = [*meant, *sorted(others.difference(meant))]
        self._places = {gram: at for at, gram in enumerate(self.grams)}
        centred = (table := np.array([*vectors.values()], np.float32)) - table.mean(axis=0)
        spread, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        # Half whitened: the main axes would drown the rest.
        reduced = centred @ (axes[:, -DIMENSIONS:] * spread[-DIMENSIONS:] ** -0.25)
        self.meanings = reduced / np.linalg.norm(reduced, axis=1, keepdims=True)

    def matrix(self, texts):
        places, shares, ends = [], [], [0]
        for text in texts:
            known = sorted(self._places[gram] for gram in grams(text) if gram in self._places)
            places += known
            shares += [features.share(len(grams(text)))] * len(known)
            ends.append(len(places))
        shape = (len(ends) - 1, len(self.grams))
        return sparse.csr_array((np.array(shares, np.float32), places, ends), shape)

    def folded(self, own, mapping):
        """Each gram's whole weight. `mapping` has the plain columns, then the denied ones."""
        meant = np.vstack(np.hsplit(self.meanings @ mapping, 2))
        return np.vstack([own[: len(meant)] + meant, own[len(meant) :]])

    def mapping_slope(self, slope):
        return self.meanings.T @ np.hstack(np.vsplit(slope[: 2 * len(self.meanings)], 2))


def fit(vocabulary, found, wanted, decays, rivals=True):
    """By Adam. `rivals` says for each row which classes it is told from."""
    x, width = vocabulary.matrix(row.text for row in found), wanted.shape[1]
    shares = np.array([row.weight for row in found], np.float32)[:, None]
    shapes = (len(vocabulary.grams), width), (DIMENSIONS, 2 * width), (width,)
    states = [np.zeros((3, *shape), np.float32) for shape in shapes]
    (own, _, _), (mapping, _, _), (bias, _, _) = states
    for step in range(1, STEPS + 1):
        scores = x @ vocabulary.folded(own, mapping) + bias
        misses = (softmax(np.where(rivals, scores, -np.inf), axis=1) - wanted) * shares
        slope = x.T @ misses
        slopes = (
            slope + decays[0] * own,
            vocabulary.mapping_slope(slope) + decays[1] * mapping,
            misses.sum(axis=0),
        )
        rate = RATE * min(1, 3 * (1 - step / (STEPS + 1)))
        for (values, mean, square), slope in zip(states, slopes, strict=True):
            mean += 0.2 * (slope - mean)
            square += max(0.1, 1 / step) * (slope**2 - square)
            values -= rate * mean / (np.sqrt(square) + 1e-6)
    return vocabulary.folded(own, mapping), bias


def fit_vectors(found, cache):
    """Bad news from the whole message's vector, by gradient descent with momentum."""
    vectors = sentence_vectors((row.text for row in found), cache)
    x = np.array([[*vectors[row.text], BIAS_INPUT] for row in found], np.float32)
    wanted = one_hot((row.label for row in found), KINDS_OF_NEWS)
    shares = np.array([[row.weight] for row in found]) / sum(row.weight for row in found)
    weights, speed = np.zeros((2, x.shape[1], len(KINDS_OF_NEWS)))
    for _ in range(300):
        misses = (softmax(x @ weights, axis=1) - wanted) * shares
        speed = 0.9 * speed + x.T @ misses + VECTOR_DECAY * weights
        weights -= 4 * speed
    weights[-1] *= BIAS_INPUT
    return weights.astype(np.float32)


def one_hot(labels, classes):
    return np.array([[label == name for name in classes] for label in labels], np.float32)


def train(found, vectors, cache):
    vocabulary, felt, told = Vocabulary(found, vectors), for_emotions(found), for_news(found)
    named = [row for row in felt if row.source not in PUBLIC]
    rivals = np.array([[e in GROUPS[group_of(row)] for e in EMOTIONS] for row in named])
    heads = [
        fit(vocabulary, felt, one_hot(map(group_of, felt), GROUPS), DECAYS["group"]),
        fit(
            vocabulary, named, one_hot((r.label for r in named), EMOTIONS), DECAYS["within"], rivals
        ),
        fit(vocabulary, told, one_hot((r.label for r in told), KINDS_OF_NEWS), DECAYS["news"]),
    ]
    table, bias = (np.hstack(parts) for parts in zip(*heads, strict=True))
    counts = Counter(gram for row in found for gram in grams(row.text))
    by_vector = fit_vectors(for_vectors(found), cache)
    return packed(vocabulary.grams, table, bias, counts) | {"by_vector": by_vector}


def packed(names, table, bias, counts):
    """The grams that matter most, in 8 bits. Of two with one key, the weightier stays."""
    worth = np.abs(table).max(axis=1) * np.sqrt([1 + counts[name] for name in names])
    kept = np.argsort(-worth, kind="stable")[:MOST_GRAMS]
    keys, firsts = np.unique(features.keys(names[at] for at in kept), return_index=True)
    table = table[kept[firsts]]
    scales = np.abs(table).max(axis=0).clip(min=1e-6) / 127
    rows = np.round(table / scales).astype(np.int8)
    return {"keys": keys, "rows": rows, "scales": scales, "bias": bias}


def cross_validate(found, vectors, cache, folds):
    judged = {}
    for fold in range(folds):
        is_out = [crc32(row.text.encode()) % folds == fold for row in found]
        kept = [row for row, out in zip(found, is_out, strict=True) if not out]
        model = LearnedEmotion(train(kept, vectors, cache), shared_embedder())
        for row in (row for row, out in zip(found, is_out, strict=True) if out):
            judged.setdefault(row.source, []).append((row.label, row.text, model))
    for source in (*PUBLIC, "replies"):
        report_groups(source, judged[source])
    report_news("messages", judged["messages"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=int)
    cache = Path(tempfile.gettempdir()) / "companion-word-meanings.npz"
    parser.add_argument("--cache", type=Path, default=cache, help="for the encoder's vectors")
    arguments = parser.parse_args()
    found = read(arguments.data)
    vectors = meanings([row.text for row in found], arguments.cache)
    if arguments.folds:
        cross_validate(found, vectors, arguments.cache, arguments.folds)
    else:
        np.savez_compressed(WEIGHTS, **train(found, vectors, arguments.cache))


if __name__ == "__main__":
    main()
