- calls:
    - name: write_file
      arguments:
        path: tests/test_api.py
        content: |
          URL = "https://example.org/a"


          def shorten(api):
              reply = api.post("/links", json={"url": URL})
              assert reply.status_code == 201
              return reply.json()["code"]


          def test_a_link_survives_a_restart(api):
              code = shorten(api)
              api.restart()
              reply = api.get(f"/links/{code}")
              assert (reply.status_code, reply.json()) == (200, {"code": code, "url": URL, "visits": 0})


          def test_a_body_without_a_web_url_gets_400(api):
              for body in ({"url": "ftp://example.org"}, {}, [URL]):
                  reply = api.post("/links", json=body)
                  assert reply.status_code == 400
                  assert reply.json()["error"]


          def test_following_a_link_redirects_and_counts(api):
              code = shorten(api)
              reply = api.get(f"/r/{code}")
              assert (reply.status_code, reply.headers["Location"]) == (302, URL)
              assert api.get(f"/links/{code}").json()["visits"] == 1


          def test_an_unknown_code_gets_404(api):
              for path in ("/links/nothing", "/r/nothing"):
                  reply = api.get(path)
                  assert (reply.status_code, reply.headers["Content-Type"]) == (404, "application/json")
                  assert reply.json()["error"]
    - name: submit_coverage
      arguments:
        tests:
          AC1:
            - tests/test_api.py::test_a_link_survives_a_restart
          AC2:
            - tests/test_api.py::test_a_body_without_a_web_url_gets_400
          AC3:
            - tests/test_api.py::test_following_a_link_redirects_and_counts
          AC4:
            - tests/test_api.py::test_an_unknown_code_gets_404
