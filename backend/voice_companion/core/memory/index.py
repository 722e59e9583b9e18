"""One user's messages and facts as arrays, for search by words and by meaning."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voice_companion.core.memory.memories import DIMENSIONS, KINDS, Entry, Viewpoint, persona_code

MAX_BYTES = 96 << 20
"""Past this, about 150,000 messages, the oldest messages leave the index."""
EPISODE_GAP_S = 3600
MOVED_AT_ONCE = 1 << 16

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]

_COLUMNS: dict[str, Any] = {
    "ref": np.int64,
    "message": np.int64,
    "conversation": np.int64,
    "kind": np.int8,
    "said_at": np.float64,
    "asks": np.bool_,
    "substance": np.float32,
    "slots": np.int64,
    "persona": np.int64,
    "length": np.float32,
    "scale": np.float32,
}
_NO_VECTOR = bytes(DIMENSIONS)


@dataclass(frozen=True, slots=True)
class Layout:
    """How the rows stand to each other as talk."""

    order: Rows
    """The messages, conversation by conversation."""
    follows: NDArray[np.bool_]
    """For each place in that order, whether it goes on from the place before."""
    facts: Rows
    sources: Rows
    """The row of each fact's message, or -1."""


class Index:
    """Its large arrays grow in place, so no view of them may outlast a call."""

    def __init__(self) -> None:
        self.columns = {name: np.empty(0, kind) for name, kind in _COLUMNS.items()}
        self._vectors = np.empty((0, DIMENSIONS), np.int8)
        # Every occurrence of a term, sorted by term, and the row that it is in.
        self._terms = np.empty(0, np.uint32)
        self._rows = np.empty(0, np.int32)

    def __len__(self) -> int:
        return len(self.columns["ref"])

    @property
    def nbytes(self) -> int:
        columns = sum(column.nbytes for column in self.columns.values())
        return columns + self._vectors.nbytes + self._terms.nbytes + self._rows.nbytes

    def add(self, entries: Sequence[Entry]) -> None:
        """An entry whose `ref` is known takes the place of the earlier one."""
        known = self.rows_of([entry.ref for entry in entries])
        new, changed = [], []
        for entry in entries:
            row = known.get(entry.ref)
            if row is not None and self.columns["length"][row] == len(entry.terms) // 4:
                # Text only ever gets shorter, so the same length means the same terms.
                vectors, scales = _unpack([entry])
                self._vectors[row], self.columns["scale"][row] = vectors[0], scales[0]
            else:
                new.append(entry)
                changed += [] if row is None else [entry.ref]
        self.remove(changed)
        if new:
            self._append(new)
        if self.nbytes > MAX_BYTES:
            age = np.where(self.columns["ref"] < 0, np.inf, self.columns["said_at"])
            spare = len(self) - int(len(self) * 0.9 * MAX_BYTES / self.nbytes)
            self.remove(self.columns["ref"][np.argsort(age, kind="stable")[:spare]].tolist())

    def remove(self, refs: Collection[int]) -> None:
        if not refs or (keep := ~np.isin(self.columns["ref"], list(refs))).all():
            return
        self._vectors = self._vectors[: len(self)][keep]
        self.columns = {name: column[keep] for name, column in self.columns.items()}
        kept = keep[self._rows]
        self._terms = self._terms[kept]
        self._rows = (np.cumsum(keep, dtype=np.int32) - 1)[self._rows[kept]]
        self.__dict__.pop("layout", None)

    def holding(self, code: np.uint32) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        """The rows that have a term, and how often each has it."""
        start, end = self._terms.searchsorted(code), self._terms.searchsorted(code, "right")
        if start == end:
            return np.empty(0, np.int32), np.empty(0, np.intp)
        return np.unique(self._rows[start:end], return_counts=True)

    def occurrences(self, wanted: NDArray[np.uint32]) -> NDArray[np.intp]:
        """How many of each row's terms are among these."""
        starts, ends = self._terms.searchsorted(wanted), self._terms.searchsorted(wanted, "right")
        rows = [self._rows[start:end] for start, end in zip(starts, ends, strict=True)]
        return np.bincount(np.concatenate(rows), minlength=len(self))

    def cosines(self, vector: Floats) -> Floats:
        """NaN for a row that has no vector yet."""
        # einsum converts a buffer at a time, and starts none of BLAS's threads.
        products = np.einsum("ij,j->i", self._vectors[: len(self)], vector)
        return np.asarray(products * self.columns["scale"], np.float32)

    def directions(self, rows: Rows) -> Floats:
        """Unit vectors; NaN for a row that has none yet."""
        return np.asarray(self._vectors[rows] * self.columns["scale"][rows, None], np.float32)

    def known_to(self, viewpoint: Viewpoint) -> NDArray[np.bool_]:
        if viewpoint.persona is None:
            return np.ones(len(self), np.bool_)
        personas = self.columns["persona"]
        known = (personas == 0) | (personas == persona_code(viewpoint.persona))
        is_users = self.columns["kind"] != KINDS.index("assistant")
        return np.asarray(known | (is_users & viewpoint.shared))

    @cached_property
    def layout(self) -> Layout:
        ref, conversation = self.columns["ref"], self.columns["conversation"]
        by_key = np.flatnonzero(ref > 0)
        by_key = by_key[np.argsort(ref[by_key], kind="stable")]
        order = by_key[np.argsort(conversation[by_key], kind="stable")]
        follows = np.zeros(len(order), np.bool_)
        close = np.abs(np.diff(self.columns["said_at"][order])) < EPISODE_GAP_S
        follows[1:] = close & (np.diff(conversation[order]) == 0)
        facts = np.flatnonzero(ref < 0)
        sources = np.full(len(facts), -1)
        if len(by_key):
            wanted = self.columns["message"][facts]
            nearest = by_key[np.searchsorted(ref[by_key], wanted).clip(max=len(by_key) - 1)]
            sources = np.where(ref[nearest] == wanted, nearest, -1)
        return Layout(order, follows, facts, sources)

    def rows_of(self, refs: Sequence[int]) -> dict[int, int]:
        rows = np.flatnonzero(np.isin(self.columns["ref"], refs))
        return dict(zip(self.columns["ref"][rows].tolist(), rows.tolist(), strict=True))

    def _append(self, entries: Sequence[Entry]) -> None:
        start, end = len(self), len(self) + len(entries)
        if end > len(self._vectors):
            self._vectors.resize((end + end // 16 + 16, DIMENSIONS), refcheck=False)
        self._vectors[start:end], scales = _unpack(entries)
        lengths = [len(entry.terms) // 4 for entry in entries]
        given: dict[str, Any] = dict(zip(Entry._fields, zip(*entries, strict=True), strict=True))
        given |= {"length": lengths, "scale": scales, "message": [e.message or 0 for e in entries]}
        coded = {persona: persona_code(persona) for persona in set(given["persona"])}
        given["persona"] = [coded[persona] for persona in given["persona"]]
        self.columns = {
            name: np.concatenate([column, np.array(given[name], column.dtype)])
            for name, column in self.columns.items()
        }
        terms = np.frombuffer(b"".join(given["terms"]), "<u4")
        order = np.argsort(terms)
        places = self._terms.searchsorted(terms[order])
        _insert(self._terms, places, terms[order])
        _insert(self._rows, places, np.repeat(np.arange(start, end), lengths)[order])
        self.__dict__.pop("layout", None)


def _insert(array: NDArray[Any], places: Rows, values: NDArray[Any]) -> None:
    """Like `np.insert` for sorted places, but with no second copy of the array."""
    size, last = len(array), len(places)
    array.resize(size + len(values), refcheck=False)
    for start in reversed(range(0, size + 1, MOVED_AT_ONCE)):
        first, end = int(places.searchsorted(start)), min(size, start + MOVED_AT_ONCE)
        merged = np.insert(array[start:end], places[first:last] - start, values[first:last])
        array[start + first : end + last], last = merged, first


def _unpack(entries: Sequence[Entry]) -> tuple[NDArray[np.int8], Floats]:
    packed = b"".join(entry.vector or _NO_VECTOR for entry in entries)
    vectors = np.frombuffer(packed, np.int8).reshape(-1, DIMENSIONS)
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float32))
    return vectors, (1 / np.where(norms > 0, norms, np.nan)).astype(np.float32)
