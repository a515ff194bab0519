- calls:
    - name: submit_design
      arguments:
        name: shortlinks
        conventions:
          framework: flask
          errors: '{"error": "a message"}, with 400 for bad input and 404 for an unknown code'
          storage: SQLite, used only through `shortlinks.store`
          packages: {python: [flask>=3]}
        units:
          - id: links-db
            summary: Keeps links in SQLite.
            paths: [src/shortlinks/store.py, src/shortlinks/migrations/]
            runtime: {kind: library}
            exports:
              api:
                - "class Link(TypedDict)  # code: str, url: str, visits: int"
                - "def add(url: str) -> Link  # a new link, with a new code and 0 visits"
                - "def find(code: str) -> Link | None"
                - "def visit(code: str) -> Link | None  # counts one visit of that link, and returns it"
              tables:
                - CREATE TABLE links (code TEXT PRIMARY KEY, url TEXT NOT NULL, visits INTEGER NOT NULL DEFAULT 0)
            acceptance:
              - {id: AC1, text: "A link that was added is found by its code, with 0 visits.", requirements: [R1]}
              - {id: AC2, text: A visit raises the link's count by one., requirements: [R4]}
              - {id: AC3, text: An unknown code gives None., requirements: [R5]}
          - id: urls-mw
            summary: Decides whether a value is a URL that may be shortened.
            paths: [src/shortlinks/urls.py]
            runtime: {kind: library}
            exports:
              api:
                - "def is_web_url(value: object) -> bool"
            acceptance:
              - {id: AC1, text: An http or https URL with a host is accepted., requirements: [R2]}
              - id: AC2
                text: Another scheme, a missing or malformed host or port, white space, and anything but a string are refused.
                requirements: [R2]
          - id: links-be
            summary: Serves the HTTP API.
            paths: [src/shortlinks/api.py]
            depends_on: [links-db, urls-mw]
            runtime: {kind: service, health: /health, port: 8000}
            exports:
              http:
                - {method: GET, path: /health, responses: {"200": {ok: true}}}
                - {method: POST, path: /links, request: {url: string}, responses: {"201": link, "400": error}}
                - {method: GET, path: "/links/{code}", responses: {"200": link, "404": error}}
                - {method: GET, path: "/r/{code}", responses: {"302": "no body; Location is the URL", "404": error}}
            acceptance:
              - {id: AC1, text: "A posted URL becomes a link, which is still there after a restart.", requirements: [R1, R3]}
              - {id: AC2, text: A body without a real web URL gets 400., requirements: [R2]}
              - {id: AC3, text: Following a link redirects to its URL and counts a visit., requirements: [R4]}
              - {id: AC4, text: An unknown code gets 404., requirements: [R5]}
        entry: links-be
        cases:
          - id: each-link-counts-its-own-visits
            requirements: [R1, R4, R5]
            steps:
              - {unit: links-be, call: POST /links, body: {url: "https://example.org/{{word1}}"}, expect: {status: 201}}
              - {unit: links-be, call: POST /links, body: {url: "https://example.org/{{word2}}"}, expect: {status: 201}}
              - {unit: links-be, call: "GET /r/{{step1.code}}", expect: {status: 302}}
              - unit: links-be
                call: "GET /links/{{step1.code}}"
                expect: {status: 200, json: {url: "https://example.org/{{word1}}", visits: 1}}
              - {unit: links-be, call: "GET /links/{{step2.code}}", expect: {status: 200, json: {visits: 0}}}
          - id: mistakes-are-explained
            requirements: [R2, R5]
            steps:
              - unit: links-be
                call: POST /links
                body: {url: "javascript:alert(1)"}
                expect: {status: 400, json: {error: {$type: string}}}
              - {unit: links-be, call: GET /r/nothing, expect: {status: 404, json: {error: {$type: string}}}}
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

          An unknown code gets 404.
