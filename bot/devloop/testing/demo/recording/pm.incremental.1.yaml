- calls:
    - name: submit_prd_revision
      arguments:
        change: Links can be deleted
        scope:
          included: [Creating a short link, Redirecting, Counting visits, Keeping links across restarts, Deleting a link]
          excluded: [Accounts, Codes chosen by the caller]
          assumptions:
            - A real URL starts with http:// or https://, has a host and holds no white space.
            - A bad request gets 400 and an unknown code 404, each with an error message.
            - Shortening the same URL twice makes two links.
          to_check:
            - There are no accounts, so whoever knows a code can delete its link. Ask for a secret per link to prevent that.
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
          - name: Deleting
            requirements:
              - {id: R6, text: "DELETE /links/{code} removes that link and answers 204, or 404 for an unknown code."}
