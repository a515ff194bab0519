"""Small Node units, and a page with its back end."""

from textwrap import dedent

from tests.stacks.examples import node_unit, with_routes

NOTES_SERVICE = """
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const file = `${process.env.DATA_DIR}/notes.json`;

createServer(async (request, response) => {
  const { url, method, headers } = request;
  const [notes, body] = [existsSync(file) ? JSON.parse(readFileSync(file)) : [], await text(request)];
  const reply = (status, value) => response.writeHead(status, { "Set-Cookie": "seen=yes" }).end(JSON.stringify(value));
  if (url === "/boom") throw new Error("the handler blew up");
  if (url.startsWith("/echo")) return reply(200, { url, headers, body, env: process.env });
  if (url !== "/notes") return reply(404, { error: "not found" });
  if (method === "GET") return reply(200, notes);
  notes.push({ id: notes.length + 1, ...JSON.parse(body) });
  writeFileSync(file, JSON.stringify(notes));
  reply(201, notes.at(-1));
}).listen(process.env.PORT, process.env.HOST);
"""

COUNT_COMMAND = """
import { appendFileSync, readFileSync } from "node:fs";

const [name] = process.argv.slice(2);
if (name) {
  appendFileSync(`${process.env.DATA_DIR}/history`, `${name}\\n`);
  console.log(readFileSync(name === "-" ? 0 : name, "utf8").trim().split(/\\s+/).length);
} else {
  console.error("name a file");
  process.exitCode = 2;
}
"""

PAGE = {
    "public/index.html": """
        <!doctype html>
        <html lang="en">
        <meta charset="utf-8">
        <title>Notes</title>
        <link rel="icon" href="data:,">
        <link rel="stylesheet" href="/style.css">
        <form>
          <label>Title <input id="title" name="title"></label>
          <button id="add">Add</button>
        </form>
        <p id="error" hidden></p>
        <p id="toast" class="gone">Saved</p>
        <ul id="notes"></ul>
        <script type="module" src="/app.js"></script>
        </html>
    """,
    "public/style.css": ".gone { display: none; }",
    "public/notes.js": """
        export const load = async () => (await fetch("/notes")).json();
        export function save(note) {
          const headers = { "Content-Type": "application/json" };
          return fetch("/notes", { method: "POST", headers, body: JSON.stringify(note) });
        }
    """,
    "public/app.js": """
        import { load, save } from "./notes.js";

        const [form, error, toast, list] = ["form", "#error", "#toast", "ul"].map((it) => document.querySelector(it));

        async function show() {
          const item = (note) => Object.assign(document.createElement("li"), { textContent: note.title });
          list.replaceChildren(...(await load()).map(item));
        }

        form.addEventListener("submit", async (event) => {
          event.preventDefault();
          const note = Object.fromEntries(new FormData(form));
          Object.assign(error, { hidden: Boolean(note.title), textContent: "Give a title." });
          if (!note.title) return;
          await save(note);
          form.reset();
          toast.classList.remove("gone");
          setTimeout(() => toast.classList.add("gone"), 30_000);
          await show();
        });
        await show();
    """,
}


def pages(*needs):
    return with_routes(node_unit("notes-fe", "pages", needs=needs), "/")


def suite(tests):
    """Its first test is on line 6."""
    head = 'import assert from "node:assert/strict";\nimport test from "node:test";\n'
    return head + 'import { api, cli, page, dataDir } from "#fixtures";\nimport fs from "node:fs";\n' + dedent(tests)
