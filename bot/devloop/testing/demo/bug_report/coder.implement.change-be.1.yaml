- calls:
    - name: edit_file
      arguments:
        path: durations.py
        old: |-
          _PART = re.compile(rf"(\d+(?:\.\d+)?)({'|'.join(_SECONDS)})")
        new: |-
          _UNITS = sorted(_SECONDS, key=len, reverse=True)  # or "m" would match the start of "ms"
          _PART = re.compile(rf"(\d+(?:\.\d+)?)({'|'.join(_UNITS)})")
    - name: edit_file
      arguments:
        path: CHANGELOG.md
        old: "## Unreleased"
        new: |-
          ## Unreleased

          - `parse` no longer reads `ms` as minutes.
    - name: run_tests
- calls:
    - name: submit_done
      arguments:
        summary: Read ms as milliseconds, not minutes
