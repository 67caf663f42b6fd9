"""Search a team's own service, or the web, for passages."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import aiohttp
import jmespath
import regex
from jmespath.parser import ParsedResult

from jurybox.calls.concurrency import run_concurrently
from jurybox.calls.http import new_connector
from jurybox.calls.proxies import Proxies
from jurybox.calls.requests import json_in, part_at, send
from jurybox.calls.session import CallSession
from jurybox.errors import CallError, Cause
from jurybox.knowledge.index import SearchResults
from jurybox.knowledge.passages import Passage, pack
from jurybox.knowledge.structured import evidence_blocks
from jurybox.spec.keys.destinations import request_uses
from jurybox.spec.search import SEARCH_TITLE, SearchService
from jurybox.spec.templates import variables
from jurybox.text import as_text, count, shorten, storable

_MOST_RESULTS, _LONGEST_RESULT, _LONGEST_NAME = 10, 50_000, 200
_CONCURRENCY, _SEARCHES_KEPT = 4, 1_000
_WORD = regex.compile(r"\p{Sc}?\w+(?:[.,'’-]\w+)*%?")
_OPERATORS = ("AND", "OR", "NOT")


class Searcher:
    def __init__(self, settings: SearchService, session: CallSession) -> None:
        for name in sorted(variables(settings.model_dump())):
            session.secrets.get(name)
        session.secrets.permit(request_uses(settings))
        self._settings, self._secrets, self._proxies = settings, session.secrets, Proxies()
        self._caller = session.caller(SEARCH_TITLE, settings, concurrency=_CONCURRENCY)
        self._client = aiohttp.ClientSession(connector=new_connector(), timeout=aiohttp.ClientTimeout())
        self._session, self._searches, self._has_found = session, 0, False
        self._recent: dict[str, SearchResults] = {}
        session.push_async_callback(self._close)

    async def search(self, queries: Iterable[str]) -> dict[str, SearchResults]:
        """The results for each query. If any search fails, this raises `CallError`."""
        found: dict[str, SearchResults] = {query: [] for query in queries}

        async def one(query: str) -> None:
            if words := _as_words(query):
                found[query] = await self._once(words)

        try:
            await run_concurrently(*map(one, found))
        except CallError as error:
            raise CallError(error.cause, f"The search for evidence failed. {error}", raw=error.raw) from None
        return found

    async def _once(self, words: str) -> SearchResults:
        """The same words get the same passages, so that a probe does not blame a judge for a search that varies."""
        if words not in self._recent:
            results = await self._caller.call(lambda: self._caller.with_timeout(self._attempt(words)))
            self._searches, self._has_found = self._searches + 1, self._has_found or bool(results)
            self._recent.setdefault(words, results)
        if len(self._recent) > _SEARCHES_KEPT:
            del self._recent[next(iter(self._recent))]
        return self._recent[words]

    async def _attempt(self, words: str) -> SearchResults:
        settings = self._settings
        _, reply = await send(self._client, settings, lambda name: words, self._secrets, self._proxies)
        quoted = f"It replied: {reply}"
        data = self._secrets.filter.hide(json_in(reply, quoted))
        if settings.failed and part_at(settings.failed, data):
            raise CallError(Cause.SERVER, f"`{settings.failed}` is true of its reply. {quoted}", raw=reply)
        results = part_at(settings.results, data)
        if not isinstance(results, list):
            raise CallError(Cause.UNREADABLE, f"The reply has no list at `{settings.results}`. {quoted}", raw=reply)
        with_text = list(filter(None, map(_passages, results[:_MOST_RESULTS])))
        # A wrong path must not look like a search that found nothing.
        if not with_text and (results or _has_items(settings.results, data)):
            raise CallError(Cause.UNREADABLE, f"No result at `{settings.results}` has a `text`. {quoted}", raw=reply)
        return with_text

    async def _close(self) -> None:
        await self._client.close()
        if self._searches and not self._has_found:  # An engine that is asked for a field that it lacks says no more.
            self._session.note(
                f"The search service found nothing in {count(self._searches, 'search', 'searches')}. If it should "
                "have, check the index and the fields that its request names, and start a new run."
            )


def _has_items(path: str, data: Any) -> bool:
    """Whether the list under a path such as `hits[].body` has items. JMESPath leaves out those with no `body`."""
    tree = jmespath.compile(path).parsed
    return tree["type"] == "projection" and bool(ParsedResult(path, tree["children"][0]).search(data))


def _as_words(query: str) -> str:
    """Without the marks that a search engine takes for orders, such as `site:` and `!images`."""
    return " ".join(word.lower() if word in _OPERATORS else word for word in _WORD.findall(query))


def _passages(result: Any) -> list[Passage]:
    parts = result if isinstance(result, dict) else {"text": result}
    text = parts.get("text")
    text = "\n\n".join(map(as_text, text)) if isinstance(text, list) else as_text(text)
    title, source = (shorten(storable(as_text(parts.get(name))), _LONGEST_NAME) for name in ("title", "source"))
    blocks = evidence_blocks(storable(text[:_LONGEST_RESULT]))
    return pack((replace(each, heading=each.heading or title) for each in blocks), source or "A search result")
