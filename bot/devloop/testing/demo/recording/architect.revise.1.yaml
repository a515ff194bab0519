- calls:
    - name: submit_design_patch
      arguments:
        summary: Deleting a link
        amended_units:
          - id: links-db
            exports:
              api:
                - "def remove(code: str) -> bool  # whether there was such a link"
            acceptance:
              - {id: AC4, text: "A removed link is gone, and the others stay.", requirements: [R6]}
          - id: links-be
            exports:
              http:
                - {method: DELETE, path: "/links/{code}", responses: {"204": no body, "404": error}}
            acceptance:
              - {id: AC5, text: "Deleting a link answers 204, and 404 the second time.", requirements: [R6]}
        cases:
          - id: a-deleted-link-leads-nowhere
            requirements: [R6]
            steps:
              - {unit: links-be, call: POST /links, body: {url: "https://example.org/{{word1}}"}, expect: {status: 201}}
              - {unit: links-be, call: "DELETE /links/{{step1.code}}", expect: {status: 204}}
              - {unit: links-be, call: "GET /r/{{step1.code}}", expect: {status: 404}}
        readme_edits:
          - old: The link and its visits |
            new: |-
              The link and its visits |
              | `DELETE /links/{code}` | 204; the link is gone |
