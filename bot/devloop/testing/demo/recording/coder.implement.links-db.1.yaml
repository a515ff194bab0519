- calls:
    - name: write_file
      arguments:
        path: links_db.py
        content: |
          """Links, kept in SQLite."""

          import os
          import secrets
          import sqlite3
          from collections.abc import Iterator
          from contextlib import closing, contextmanager
          from pathlib import Path

          TABLE = "CREATE TABLE IF NOT EXISTS links (code TEXT PRIMARY KEY, url TEXT NOT NULL, visits INTEGER NOT NULL DEFAULT 0)"


          @contextmanager
          def _transaction() -> Iterator[sqlite3.Connection]:
              with closing(sqlite3.connect(Path(os.environ["DATA_DIR"], "links.db"))) as database, database:
                  database.row_factory = sqlite3.Row
                  database.execute(TABLE)
                  yield database


          def add(url: str) -> dict:
              code = secrets.token_urlsafe(6)
              with _transaction() as database:
                  database.execute("INSERT INTO links (code, url) VALUES (?, ?)", (code, url))
              return {"code": code, "url": url, "visits": 0}


          def find(code: str) -> dict | None:
              with _transaction() as database:
                  row = database.execute("SELECT code, url, visits FROM links WHERE code = ?", (code,)).fetchone()
              return dict(row) if row else None


          def visit(code: str) -> dict | None:
              with _transaction() as database:
                  database.execute("UPDATE links SET visits = visits + 1")
              return find(code)
    - name: submit_done
      arguments:
        summary: Stores links in SQLite.
