- text: The scheme is checked, but not that a host follows it.
  calls:
    - name: edit_file
      arguments:
        path: src/shortlinks/urls.py
        old: |-
          parts = urlsplit(value)
        new: |-
          parts = urlsplit(value)
                  host = (parts.hostname or "").encode("idna")
    - name: edit_file
      arguments:
        path: src/shortlinks/urls.py
        old: |-
          and parts.port != 0
        new: |-
          and bool(host) and parts.port != 0
    - name: run_tests
- calls:
    - name: submit_done
      arguments:
        summary: Accept only http and https URLs that have a host
