"""Find the passages nearest to a text, by its words and by its meaning."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from jurybox.knowledge.names import common_names
from jurybox.knowledge.passages import Origin, Passage, pack
from jurybox.knowledge.sentences import sentence_spans
from jurybox.knowledge.structured import evidence_blocks
from jurybox.knowledge.terms import terms
from jurybox.spec.search import SearchService
from jurybox.text import digest

Vectors = NDArray[np.float32]
SearchResults = Sequence[Sequence[Passage]]
"""A search service's results in its own order, each cut into passages."""
_SHORTLIST = 10
_LONGEST_SENTENCE = 300
_REMEMBERED_PASSAGES = 5_000


@dataclass(frozen=True)
class Embedded:
    """A unit vector for each passage, and the function that embeds a text."""

    vectors: Vectors
    embed: Callable[[str], Vectors]
    embed_static: Callable[[str], Vectors] | None = None
    """The quicker function that made the `vectors`, if `embed` did not."""

    @cached_property
    def sentence_vectors(self) -> Callable[[str], Vectors]:
        """Gives a vector for each sentence of a text, and remembers the latest."""
        return lru_cache(_REMEMBERED_PASSAGES)(self._embed_sentences)

    def _embed_sentences(self, text: str) -> Vectors:
        spans = sentence_spans(text, _LONGEST_SENTENCE) or [(0, 0)]
        return np.stack([self.embed(text[start:end]) for start, end in spans])


class Index:
    """BM25, joined with embeddings when they are given. Safe to search from several threads."""

    def __init__(
        self, passages: Sequence[Passage], embedded: Embedded | None = None, service: SearchService | None = None
    ) -> None:
        self.passages, self.service = passages, service
        """The `service` is the rest of the knowledge. Searching it takes calls, so that is left to the engine."""
        self._embedded = embedded
        if passages:
            import bm25s

            logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG, and floods a caller's log.
            self._bm25 = bm25s.BM25()
            # The placeholder keeps a passage with no words from emptying the vocabulary.
            self._bm25.index([terms(passage.titled) or ["-"] for passage in passages], show_progress=False)

    @cached_property
    def version(self) -> str:
        """A hash of all that decides what a search finds."""
        vectors = hashlib.sha256(self._embedded.vectors.data).hexdigest() if self._embedded else None
        return digest(list(self.passages), vectors)

    @cached_property
    def names(self) -> list[str]:
        return common_names(self.passages)

    def scores(self, text: str) -> Vectors:
        """How near each passage is to the text, as a whole."""
        return self._scores(text, self._embedded.embed(text) if self._embedded else None)

    def search(self, text: str, limit: int) -> list[Passage]:
        """The best passages first. A text that several documents repeat is returned once."""
        if not self.passages:
            return []
        meaning = self._embedded.embed(text) if self._embedded else None
        scores = self._scores(text, meaning)
        if self._embedded and meaning is not None:
            # One sentence often settles a claim, and a whole passage's vector blurs it.
            shortlist = np.argsort(-scores, kind="stable")[:_SHORTLIST]
            sentences = (self._embedded.sentence_vectors(self.passages[at].text) for at in shortlist)
            nearest = np.array([(each @ meaning).max() for each in sentences])
            scores[shortlist] += nearest.clip(0) / max(nearest.max(), 1e-6)
        found: dict[str, Passage] = {}
        for position in np.argsort(-scores, kind="stable"):
            passage = self.passages[position]
            found.setdefault(passage.titled, passage)
            if len(found) == limit:
                break
        return list(found.values())

    def _scores(self, text: str, meaning: Vectors | None) -> Vectors:
        words = terms(text)
        scores = _standard(self._bm25.get_scores(words)) if words else np.zeros(len(self.passages), np.float32)
        if self._embedded and meaning is not None:
            static = self._embedded.embed_static
            scores = scores + _standard(self._embedded.vectors @ (static(text) if static else meaning))
        return scores

    def closeness(self, text: str, passage: Passage) -> float | None:
        """The cosine of the text and the passage's nearest sentence or heading. None without embeddings."""
        if not self._embedded:
            return None
        texts = filter(None, (passage.text, passage.heading))
        parts = np.concatenate([self._embedded.sentence_vectors(each) for each in texts])
        return round(float((parts @ self._embedded.embed(text)).max()), 2)


def rankings_of(results: SearchResults, text: str, limit: int) -> list[list[Passage]]:
    """The best passages in the service's order, and the best by their words.

    Neither is enough alone: a search by meaning may share no word with the text, and a later result may settle it.
    """
    in_order = chain.from_iterable(Index(each).search(text, limit) for each in results)
    return [list(islice(in_order, limit)), Index([*chain.from_iterable(results)]).search(text, limit)]


def text_index(texts: Sequence[str], origin: Origin) -> Index:
    """An index, by words alone, of the reference or of an answer's context."""
    return _text_index(tuple(texts), origin)


@lru_cache(maxsize=32)  # An answer's claims and its question search the same texts.
def _text_index(texts: tuple[str, ...], origin: Origin) -> Index:
    return Index([passage for text in texts for passage in pack(evidence_blocks(text), origin, origin)])


def passage_parts(passage: Passage) -> list[str]:
    """Return the passage's heading and its sentences."""
    sentences = (passage.text[start:end] for start, end in sentence_spans(passage.text, _LONGEST_SENTENCE))
    return list(filter(None, [passage.heading, *sentences]))


def _standard(scores: Vectors) -> Vectors:
    """Scores from 0 to 1, so that the two kinds weigh the same."""
    low, high = scores.min(), scores.max()
    scaled: Vectors = (scores - low) / ((high - low) or 1)
    return scaled
