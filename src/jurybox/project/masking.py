"""When a project's cases are masked, and which details are public enough to stay."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from jurybox.files.cases import TrafficSample, traffic_of
from jurybox.files.spool import Spool
from jurybox.masking import MASKED_FIELDS, Masker
from jurybox.progress import Progress
from jurybox.project.documents import pin_documents, stored_passages
from jurybox.project.project import Project
from jurybox.records import Case, Traffic
from jurybox.spec.project import Spec
from jurybox.store.drafts import Draft


def is_masked(spec: Spec, traffic: Traffic | None) -> bool:
    """Traces are masked unless the spec says otherwise."""
    return bool(traffic and traffic.is_traces) if spec.redact is None else spec.redact


def masker_of(project: Project) -> Masker:
    """A detail stays if the documents have it, or the spec's own words do, as a check for the help line's number."""
    spec = project.spec
    passages = stored_passages(project, pin_documents(project, Progress())[0]) if spec.document_paths else []
    written = [spec.about, *(each.model_dump_json() for each in spec.rubrics)]
    return Masker([*written, *(each.titled for each in passages)], spec.seed)


def masked(project: Project, cases: Sequence[Case]) -> Sequence[Case]:
    traffic = traffic_of(cases)
    if not is_masked(project.spec, traffic):
        return cases
    masker = masker_of(project)
    if not traffic:
        return Spool(map(masker.case, cases))
    traffic = replace(traffic, source=masker.value(traffic.source), problems=masker.value(traffic.problems))
    return TrafficSample(map(masker.case, cases), traffic)


def masked_drafts(project: Project, drafts: Sequence[Draft], stored: Collection[str]) -> Sequence[Draft]:
    """The drafts of cases as they may be stored. One of the `stored` ids stays, so that it gets a new version."""
    if not (project.spec.redact and drafts):
        return drafts
    masker = masker_of(project)

    def mask(draft: Draft) -> Draft:
        content, group = draft.content, draft.content["group"]
        texts = masker.value({name: content[name] for name in MASKED_FIELDS if name in content})
        key = draft.key if draft.key in stored else masker.name(draft.key)
        return replace(draft, key=key, content=content | texts | {"group": group and masker.name(group)})

    return list(map(mask, drafts))
