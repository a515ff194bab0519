# The library's commits, oldest first. The third one brings the bug.
- message: Parse hours, minutes and seconds
  files:
    .gitignore: |
      __pycache__/
      .venv/
    README.md: |
      # durations

      `durations.parse("1h30m")` gives the seconds in a duration as people write it. The units are `h`, `m` and `s`.
    CHANGELOG.md: |
      # Changelog

      ## 1.0

      - `parse` reads hours, minutes and seconds.
    durations.py: |
      """Reads durations such as 1h30m."""

      import re

      _SECONDS = {"h": 3600, "m": 60, "s": 1}
      _PART = re.compile(rf"(\d+(?:\.\d+)?)({'|'.join(_SECONDS)})")


      def parse(text):
          """Return the seconds in a duration. Raise ValueError if the text holds none."""
          parts = _PART.findall(text)
          if not parts:
              raise ValueError(f"not a duration: {text!r}")
          return sum(float(number) * _SECONDS[unit] for number, unit in parts)
    tests/test_durations.py: |
      import pytest

      import durations


      @pytest.mark.parametrize(("text", "seconds"), [("2h", 7200), ("5m", 300), ("1.5s", 1.5)])
      def test_one_unit(text, seconds):
          assert durations.parse(text) == seconds


      def test_parts_add_up():
          assert durations.parse("1h30m") == 5400


      def test_a_bare_number_is_refused():
          with pytest.raises(ValueError, match="not a duration"):
              durations.parse("90")
- message: Say how to contribute
  files:
    CONTRIBUTING.md: |
      # Contributing

      Run the tests with `python -m pytest`. Every fix needs a test, and a line under "Unreleased" in CHANGELOG.md.
- message: Add milliseconds
  files:
    README.md: |
      # durations

      `durations.parse("1h30m")` gives the seconds in a duration as people write it. The units are `h`, `m`, `s` and `ms`.
    CHANGELOG.md: |
      # Changelog

      ## Unreleased

      ## 1.1

      - `parse` reads milliseconds.

      ## 1.0

      - `parse` reads hours, minutes and seconds.
    durations.py: |
      """Reads durations such as 1h30m."""

      import re

      _SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
      _PART = re.compile(rf"(\d+(?:\.\d+)?)({'|'.join(_SECONDS)})")


      def parse(text):
          """Return the seconds in a duration. Raise ValueError if the text holds none."""
          parts = _PART.findall(text)
          if not parts:
              raise ValueError(f"not a duration: {text!r}")
          return sum(float(number) * _SECONDS[unit] for number, unit in parts)
