"""A judge that is lenient until its prompt says STRICT, and a writer that proposes that among other things."""

import re

from support.labelling import answer, judged, label, sample_rows
from support.servers import completion

DRAFTS = {
    "Be STRICT about rudeness.": "It catches rudeness.",
    "Fail EVERYTHING.": "Harsh.",
    "Read it twice.": "Careful.",
}


def model(request):
    wanted = request.json["response_format"]["json_schema"]["schema"]["properties"]
    if "faults" in wanted:
        candidates = [{"idea": idea, "guidance": text} for text, idea in DRAFTS.items()]
        return completion(
            {"faults": [{"fault": "It is lenient.", "evidence": "It passes all."}], "candidates": candidates}
        )
    guidance = request.json["messages"][0]["content"]
    is_strict = "STRICT" in guidance or request.json["model"] == "sharp"
    fails = "EVERYTHING" in guidance or ("rude" if is_strict else "bad") in request.answer
    return completion({"reason": f"I read {request.answer}", "label": "rude" if fails else "polite"})


def cases(number):
    """Two in five are rude, and the lenient judge catches one in eight of those. Each pair is a group."""
    return [{**answer(n, rude=n % 5 < 2, flagged=n % 20 == 0), "group": f"g{n // 2}"} for n in range(number)]


def labelled_project(project, server, labels=120, size=200):
    judged(project, server, cases(size))
    rows = [{**row, "note": f"Note on {row['case']}."} for row in sample_rows(project, labels)]
    figures = label(project, rows, "--reviewer", "Ana")
    server.requests.clear()
    return figures


def cases_in(requests):
    return {number for request in requests for number in re.findall(r"(?:Answer |Q|Note on )(\d+)", request.prompt)}
