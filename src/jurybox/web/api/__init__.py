"""`/api/v1`. It stays compatible: add to it, and change nothing."""

from jurybox.web.api import labels, projects, runs
from jurybox.web.api.schemas import Problem

ROUTERS = [each.router for each in (projects, runs, labels)]
PROBLEM = {"model": Problem, "description": "400 bad input, 404 not found, 409 conflict"}
