- calls:
    - name: write_file
      arguments:
        path: src/shortlinks/migrations/0001_create_links.sql
        content: |
          CREATE TABLE links (
              code TEXT PRIMARY KEY,
              url TEXT NOT NULL,
              visits INTEGER NOT NULL DEFAULT 0
          );
    - name: write_file
      arguments:
        path: src/shortlinks/store.py
        content: |
          """Keeps links in SQLite."""

          import secrets
          from typing import TypedDict

          from shortlinks.database import connect


          class Link(TypedDict):
              code: str
              url: str
              visits: int


          def add(url: str) -> Link:
              """Store the URL under a new code that can't be guessed."""
              code = secrets.token_urlsafe(6)
              with connect() as db:
                  db.execute("INSERT INTO links (code, url) VALUES (?, ?)", [code, url])
              return Link(code=code, url=url, visits=0)


          def find(code: str) -> Link | None:
              with connect() as db:
                  row = db.execute("SELECT code, url, visits FROM links WHERE code = ?", [code]).fetchone()
              return Link(**row) if row else None


          def visit(code: str) -> Link | None:
              """Count one visit of the link, and return it."""
              with connect() as db:
                  db.execute("UPDATE links SET visits = visits + 1")
              return find(code)
    - name: submit_done
      arguments:
        summary: Keep links in SQLite
