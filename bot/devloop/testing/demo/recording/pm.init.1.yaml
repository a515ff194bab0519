- calls:
    - name: submit_prd_draft
      arguments:
        language: en
        title: Link shortener
        summary: An HTTP service that turns long URLs into short codes, redirects them and counts their visits.
        kinds: [service]
        background: Long URLs are awkward to share, and say nothing of how often they are used.
        personas:
          - {name: Sharer, need: "A short link to hand out, and the number of its visits"}
        scope:
          included: [Creating a short link, Redirecting, Counting visits, Keeping links across restarts]
          excluded: [Accounts, Codes chosen by the caller]
          assumptions:
            - A real URL starts with http:// or https://, has a host and holds no white space.
            - A bad request gets 400 and an unknown code 404, each with an error message.
            - Shortening the same URL twice makes two links.
        success_metrics:
          - A link that was just created redirects to its URL.
          - A link's count equals the number of its own redirects, also after a restart.
        glossary:
          - {term: code, meaning: The short random name of a link}
        features:
          - name: Shortening
            requirements:
              - {id: R1, text: "POST /links stores a URL and answers 201 with its code, url and 0 visits."}
              - {id: R2, text: Anything but a real http or https URL is refused with 400.}
              - {id: R3, text: Links survive a restart.}
          - name: Following
            requirements:
              - {id: R4, text: "GET /r/{code} redirects to the link's URL with 302 and counts one visit of that link."}
              - {id: R5, text: "GET /links/{code} shows the link. An unknown code gets 404 here and on /r/{code}."}
        flows:
          - name: Share a link
            steps: [Post the long URL., "Hand out /r/{code}.", "Read the count at /links/{code}."]
        prototypes:
          - view: api
            title: Example calls
            example: |
              POST /links {"url": "https://example.org/a"}
              201 {"code": "x3Kq9Zp_", "url": "https://example.org/a", "visits": 0}

              GET /r/x3Kq9Zp_
              302 Location: https://example.org/a
