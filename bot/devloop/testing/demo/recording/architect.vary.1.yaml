- calls:
    - name: submit_design_patch
      arguments:
        summary: Visits the second link twice, in place of the first once.
        cases:
          - id: each-link-counts-its-own-visits
            requirements: [R1, R4, R5]
            steps:
              - {unit: links-be, call: POST /links, body: {url: "http://example.net/{{word1}}"}, expect: {status: 201}}
              - {unit: links-be, call: POST /links, body: {url: "http://example.com/{{word2}}"}, expect: {status: 201}}
              - {unit: links-be, call: "GET /r/{{step2.code}}", expect: {status: 302}}
              - {unit: links-be, call: "GET /r/{{step2.code}}", expect: {status: 302}}
              - unit: links-be
                call: "GET /links/{{step2.code}}"
                expect: {status: 200, json: {url: "http://example.com/{{word2}}", visits: 2}}
              - {unit: links-be, call: "GET /links/{{step1.code}}", expect: {status: 200, json: {visits: 0}}}
