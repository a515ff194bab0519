- calls:
    - name: write_file
      arguments:
        path: src/shortlinks/urls.py
        content: |
          """Decides whether a value is a URL that may be shortened."""

          from urllib.parse import urlsplit


          def is_web_url(value: object) -> bool:
              """Say whether a browser can be redirected to the value, over http or https."""
              if not isinstance(value, str) or " " in value or not value.isprintable():
                  return False
              try:
                  parts = urlsplit(value)
                  return parts.scheme in ("http", "https") and parts.port != 0
              except ValueError:  # the host or the port is malformed
                  return False
    - name: submit_done
      arguments:
        summary: Accept only http and https URLs
