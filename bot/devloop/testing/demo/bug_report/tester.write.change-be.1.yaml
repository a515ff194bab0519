- calls:
    - name: edit_file
      arguments:
        path: tests/test_durations.py
        old: "def test_a_bare_number_is_refused():"
        new: |-
          def test_milliseconds():
              assert durations.parse("250ms") == 0.25
              assert durations.parse("1s500ms") == 1.5


          def test_minutes_before_seconds():
              assert durations.parse("2m5s") == 125


          def test_a_bare_number_is_refused():
    - name: submit_coverage
      arguments:
        tests:
          R1: ["tests/test_durations.py::test_milliseconds"]
          R2: ["tests/test_durations.py::test_minutes_before_seconds"]
