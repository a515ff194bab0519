- text: The scheme is checked, but not that a host follows it.
  calls:
    - name: edit_file
      arguments:
        path: urls_mw.py
        old: |-
          return parts.scheme in ("http", "https")
        new: |-
          return parts.scheme in ("http", "https") and bool(parts.hostname)
    - name: run_tests
- calls:
    - name: submit_done
      arguments:
        summary: A URL now needs a host.
