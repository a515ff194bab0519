- calls:
    - name: write_file
      arguments:
        path: tests/test_urls.py
        content: |
          import pytest

          from shortlinks import urls


          @pytest.mark.parametrize("value", ["http://example.org", "https://example.org:8443/a?b=c"])
          def test_http_and_https_are_accepted(value):
              assert urls.is_web_url(value) is True


          @pytest.mark.parametrize("value", ["ftp://example.org", "javascript:alert(1)", "http://a.org/b c", "http://a.org\n", 7])
          def test_what_is_no_web_url_is_refused(value):
              assert urls.is_web_url(value) is False


          @pytest.mark.parametrize("value", ["https://", "https://example..org", "https://example.org:port"])
          def test_a_missing_or_malformed_host_is_refused(value):
              assert urls.is_web_url(value) is False
    - name: submit_coverage
      arguments:
        tests:
          AC1:
            - tests/test_urls.py::test_http_and_https_are_accepted
          AC2:
            - tests/test_urls.py::test_what_is_no_web_url_is_refused
            - tests/test_urls.py::test_a_missing_or_malformed_host_is_refused
