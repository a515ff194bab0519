- calls:
    - name: read
      arguments: {path: durations.py}
- calls:
    - name: submit_plan
      arguments:
        title: Read ms as milliseconds, not minutes
        summary: >-
          The pattern tried the unit `m` before `ms`, so `250ms` was read as 250 minutes and its `s` was dropped.
          It now tries the longest unit first.
        requirements:
          - {id: R1, text: "parse reads ms as milliseconds, alone and after other units."}
          - {id: R2, text: "parse still reads m as minutes, also before seconds.", kind: preserves}
        decisions:
          - parse still skips characters that it does not know, as in "5m!". Refusing them could break callers.
        conventions:
          - Add a line under "Unreleased" in CHANGELOG.md.
        places:
          - {path: durations.py}
          - {path: CHANGELOG.md}
          - {path: tests/test_durations.py}
