"""Search the documents, as a reviewer does."""

from jurybox.knowledge.index import Index
from jurybox.knowledge.passages import Passage
from jurybox.knowledge.terms import terms
from jurybox.store.runs import Run
from jurybox.workflow.knowledge import stored_passages
from jurybox.workflow.memo import remembered
from jurybox.workflow.project import Project
from jurybox.workflow.uploads import read_documents

_SHOWN = 6


def look_up(project: Project, run: Run, words: str) -> list[Passage]:
    """In the run's documents, or today's if it used none. Only passages that hold one of the words are found."""
    if run.pins.documents:
        index = word_index(project, tuple(run.pins.documents))
    else:
        index = Index([passage for each in read_documents(project)[0] for passage in each.passages])
    wanted = set(terms(words))
    return [each for each in index.search(words, _SHOWN) if not wanted.isdisjoint(terms(each.titled))]


@remembered
def word_index(project: Project, ids: tuple[int, ...]) -> Index:
    return Index([passage for found in stored_passages(project, ids).values() for passage in found])
