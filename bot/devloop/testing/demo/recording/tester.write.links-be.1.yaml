- calls:
    - name: write_file
      arguments:
        path: test_routes.py
        content: |
          URL = "https://example.org/a"


          def shorten(api):
              reply = api.post("/links", json={"url": URL})
              assert reply.status_code == 201
              return reply.json()["code"]


          def test_ac1_a_link_survives_a_restart(api):
              code = shorten(api)
              api.restart()
              reply = api.get(f"/links/{code}")
              assert reply.status_code == 200
              assert reply.json() == {"code": code, "url": URL, "visits": 0}


          def test_ac2_refuses_what_is_no_web_url(api):
              for body in ({"url": "ftp://example.org"}, {}, [URL]):
                  assert api.post("/links", json=body).status_code == 400


          def test_ac3_redirects_and_counts(api):
              code = shorten(api)
              reply = api.get(f"/r/{code}")
              assert (reply.status_code, reply.headers["Location"]) == (302, URL)
              reply = api.get(f"/links/{code}")
              assert reply.status_code == 200
              assert reply.json()["visits"] == 1


          def test_ac4_an_unknown_code_gets_404(api):
              assert api.get("/links/nothing").status_code == 404
              assert api.get("/r/nothing").status_code == 404
    - name: submit_done
      arguments:
        summary: Covers the four criteria.
