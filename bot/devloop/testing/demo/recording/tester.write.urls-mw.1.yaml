- calls:
    - name: write_file
      arguments:
        path: test_urls.py
        content: |
          from urls_mw import is_web_url


          def test_ac1_accepts_http_and_https():
              assert is_web_url("http://example.org") is True
              assert is_web_url("https://example.org/a?b=c") is True


          def test_ac2_refuses_what_is_no_web_url():
              for value in ("ftp://example.org", "javascript:alert(1)", "https://example.org/a b", "", None, 7):
                  assert is_web_url(value) is False


          def test_ac2_refuses_a_missing_host():
              assert is_web_url("https://") is False
    - name: submit_done
      arguments:
        summary: Covers both criteria.
