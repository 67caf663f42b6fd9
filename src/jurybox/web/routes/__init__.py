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
    health,
    jury,
    naming,
    people,
    projects,
    record,
    results,
    review,
    rubrics,
    runs,
    settings,
    signing_in,
    tuning,
)

router = APIRouter()
router.include_router(projects.router)
router.include_router(health.router)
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

local_router = naming.router
shared_router = APIRouter()
shared_router.include_router(signing_in.router)
shared_router.include_router(people.router)
shared_router.include_router(record.router, prefix="/p/{slug}")
