"""Keeps a club's teams, their members, and each person's credits."""

import sqlite3
from contextlib import suppress

SCHEMA = """
CREATE TABLE people (name TEXT PRIMARY KEY, credits INTEGER NOT NULL);
CREATE TABLE teams (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE members (team INTEGER, person TEXT, role TEXT NOT NULL, PRIMARY KEY (team, person));
"""


class Refused(Exception):
    """The request is not allowed, and nothing was changed."""


class Club:
    def __init__(self):
        self.db = sqlite3.connect(":memory:", isolation_level=None)
        self.db.executescript(SCHEMA)

    def sign_up(self, name, credits=0):
        self.db.execute("INSERT INTO people VALUES (?, ?)", (name, credits))

    def credits(self, name):
        row = self.db.execute("SELECT credits FROM people WHERE name = ?", (name,)).fetchone()
        if row is None:
            raise Refused(f"{name} has not signed up")
        return row[0]

    def create_team(self, actor, name):
        self._check_team_name(name)
        team = self.db.execute("INSERT INTO teams (name) VALUES (?)", (name,)).lastrowid
        self.db.execute("INSERT INTO members VALUES (?, ?, 'owner')", (team, actor))
        return team

    def teams(self):
        return dict(self.db.execute("SELECT id, name FROM teams"))

    def roles(self, team):
        return dict(self.db.execute("SELECT person, role FROM members WHERE team = ?", (team,)))

    def set_role(self, actor, team, person, role):
        """Adds a person to a team, or changes their role in it."""
        self._require_owner(actor, team)
        if role not in ("owner", "member"):
            raise Refused(f"there is no role {role}")
        self.db.execute("INSERT OR REPLACE INTO members VALUES (?, ?, ?)", (team, person, role))

    def leave(self, actor, team):
        self.db.execute("DELETE FROM members WHERE team = ? AND person = ?", (team, actor))

    def announce(self, actor, team, text, send):
        self._require_owner(actor, team)
        reached = []
        for person in sorted(self.roles(team).keys() - {actor}):
            with suppress(OSError):
                send(person, text)
                reached.append(person)
        return reached

    def _require_owner(self, actor, team):
        if self.roles(team).get(actor) != "owner":
            raise Refused("only an owner may do that")

    def _check_team_name(self, name):
        if not name.strip() or name in self.teams().values():
            raise Refused("that name is empty or taken")
