- calls:
    - name: write_file
      arguments:
        path: test_links.py
        content: |
          import links_db


          def test_ac1_finds_an_added_link():
              code = links_db.add("https://example.org")["code"]
              assert links_db.find(code) == {"code": code, "url": "https://example.org", "visits": 0}


          def test_ac2_counts_visits():
              code = links_db.add("https://example.org")["code"]
              links_db.visit(code)
              assert links_db.visit(code)["visits"] == 2


          def test_ac3_knows_no_other_code():
              assert links_db.find("nothing") is None
              assert links_db.visit("nothing") is None
    - name: submit_done
      arguments:
        summary: Covers the three criteria.
