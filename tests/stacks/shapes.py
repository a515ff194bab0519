"""One design for each shape of software in Go and in TypeScript."""

from tests.stacks import examples
from tests.stacks.examples import unit

STORE = unit("notes-db", tables=["CREATE TABLE notes (title TEXT)"])
ROUTES = unit("notes-be", routes=["/api/notes", "/api/notes/{id}"])
APP = unit("app-be", "service", env=[{"name": "API_KEY", "description": "A key"}])
COMMAND = unit("cli-be", "command")
PAGES = unit("home-fe", "pages", routes=["/", "/admin/"])
SERVERS = ["postgres", "redis"]


def design(stack, *units, packages=(), **more):
    plan = examples.design(*(each.but(stack=stack) for each in units), **more)
    return plan.but(conventions=plan.conventions.but(packages={**plan.conventions.packages, stack: list(packages)}))


GO = {
    "command": design("go", unit("count-be"), COMMAND),
    "command with data": design("go", STORE, COMMAND),
    "library": design("go", unit("notes-mw")),
    "library with data": design("go", STORE, unit("notes-mw")),
    "service": design("go", ROUTES, APP),
    "plain pages": design("go", PAGES, ROUTES, APP),
    "chi": design("go", STORE, ROUTES, APP, framework="chi", packages=["golang.org/x/crypto/bcrypt"]),
    "react": design("go", STORE, PAGES, ROUTES, APP, framework="Gin", web=["react"], services=SERVERS),
}
NODE = {
    "command": design("node", unit("count-be"), COMMAND),
    "command with data": design("node", STORE, COMMAND, services=["redis"]),
    "library": design("node", unit("notes-mw")),
    "another framework": design("node", STORE, APP, framework="Hono", packages=["hono@^4", "better-sqlite3"]),
    "site": design("node", PAGES, APP),
    "express": design("node", STORE, PAGES, ROUTES, APP, framework="Express 5", web=["react"]),
    "fastify": design("node", STORE, PAGES, ROUTES, APP, framework="fastify", web=["vite"], services=SERVERS),
}
