"""Keeps notes in PostgreSQL, and counts the reads in Redis."""

import redis
from fastapi import APIRouter, FastAPI
from note_book.database import connect
from note_book.settings import settings

router = APIRouter()


@router.post("/api/notes", status_code=201)
def add(title: str) -> None:
    with connect() as db:
        db.execute("INSERT INTO notes VALUES (%s)", [title])


@router.get("/api/notes")
def read() -> dict:
    with connect() as db, redis.from_url(settings().redis_url) as cache:
        return {"titles": [row["title"] for row in db.execute("SELECT * FROM notes")], "reads": cache.incr("reads")}


@router.get("/api/version")
def version() -> str:
    from packaging.version import Version  # only pytest brings it

    return str(Version(settings().version))


def register(app: FastAPI) -> None:
    app.include_router(router)
