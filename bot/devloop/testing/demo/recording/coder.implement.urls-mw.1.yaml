- calls:
    - name: write_file
      arguments:
        path: urls_mw.py
        content: |
          """Which values may be shortened."""

          from urllib.parse import urlsplit


          def is_web_url(value: object) -> bool:
              if not isinstance(value, str) or any(character.isspace() for character in value):
                  return False
              try:
                  parts = urlsplit(value)
              except ValueError:
                  return False
              return parts.scheme in ("http", "https")
    - name: submit_done
      arguments:
        summary: Checks the type and the scheme.
