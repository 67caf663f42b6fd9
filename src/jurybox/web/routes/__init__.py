"""The pages, and the forms on them."""

from fastapi import APIRouter

from jurybox.web.routes import (
    answers,
    application,
    comparing,
    diagnosis,
    documents,
    downloads,
    drafts,
    generating,
    jury,
    projects,
    results,
    review,
    rubrics,
    runs,
    settings,
    tuning,
)

router = APIRouter()
router.include_router(projects.router)
for _module in (
    application,
    documents,
    rubrics,
    jury,
    generating,
    drafts,
    runs,
    settings,
    downloads,
    tuning,
    comparing,
):
    router.include_router(_module.router, prefix="/p/{slug}")
for _module in (results, answers, review, diagnosis):
    router.include_router(_module.router, prefix="/p/{slug}/runs/{run}")
