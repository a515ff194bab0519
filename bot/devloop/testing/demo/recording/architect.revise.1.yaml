- calls:
    - name: submit_design_patch
      arguments:
        summary: Deleting a link
        units:
          - id: links-db
            summary: Keeps links in SQLite. A link is a dict with `code`, `url` and `visits`.
            runtime: {kind: library}
            exports:
              api:
                - "def add(url: str) -> dict  # a new link, with a new code and 0 visits"
                - "def find(code: str) -> dict | None"
                - "def visit(code: str) -> dict | None  # counts one visit of that link, and returns it"
                - "def remove(code: str) -> bool  # whether there was such a link"
              tables:
                - CREATE TABLE links (code TEXT PRIMARY KEY, url TEXT NOT NULL, visits INTEGER NOT NULL DEFAULT 0)
            acceptance:
              - {id: AC1, text: "A link that was added is found by its code, with 0 visits.", requirements: [R1]}
              - {id: AC2, text: A visit raises the link's count by one., requirements: [R4]}
              - {id: AC3, text: An unknown code gives None., requirements: [R5]}
              - {id: AC4, text: "A removed link is gone, and the others stay.", requirements: [R6]}
          - id: links-be
            summary: The HTTP service. A link is shown as links-db gives it.
            depends_on: [links-db, urls-mw]
            runtime: {kind: service, start: python -m links_be, health: /health, port: 8000}
            exports:
              http:
                - {method: GET, path: /health, responses: {"200": {ok: true}}}
                - {method: POST, path: /links, request: {url: string}, responses: {"201": link, "400": error}}
                - {method: GET, path: "/links/{code}", responses: {"200": link, "404": error}}
                - {method: GET, path: "/r/{code}", responses: {"302": "no body; Location is the URL", "404": error}}
                - {method: DELETE, path: "/links/{code}", responses: {"204": no body, "404": error}}
            acceptance:
              - {id: AC1, text: "A posted URL becomes a link, which is still there after a restart.", requirements: [R1, R3]}
              - {id: AC2, text: A body without a real web URL gets 400., requirements: [R2]}
              - {id: AC3, text: Following a link redirects to its URL and counts a visit., requirements: [R4]}
              - {id: AC4, text: An unknown code gets 404., requirements: [R5]}
              - {id: AC5, text: "Deleting a link answers 204, and 404 the second time.", requirements: [R6]}
        cases:
          - id: a-deleted-link-leads-nowhere
            requirements: [R6]
            steps:
              - {unit: links-be, call: POST /links, body: {url: "https://example.org/a"}, expect: {status: 201}}
              - {unit: links-be, call: "DELETE /links/{{step1.code}}", expect: {status: 204}}
              - {unit: links-be, call: "GET /r/{{step1.code}}", expect: {status: 404}}
        readme: |
          Shortens links, redirects them and counts their visits. Links are kept in SQLite.

          ```console
          $ curl -s localhost:8000/links -H 'Content-Type: application/json' -d '{"url": "https://example.org/a"}'
          {"code":"x3Kq9Zp_","url":"https://example.org/a","visits":0}
          ```

          | Call | Answer |
          |---|---|
          | `POST /links` | 201 and the link, or 400 if `url` is not an http or https URL |
          | `GET /r/{code}` | 302 to the URL; counts a visit |
          | `GET /links/{code}` | The link and its visits |
          | `DELETE /links/{code}` | 204; the link is gone |

          An unknown code gets 404.
