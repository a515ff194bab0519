- calls:
    - name: edit_file
      arguments:
        path: test_links.py
        old: |-
          assert links_db.visit("nothing") is None
        new: |-
          assert links_db.visit("nothing") is None


          def test_ac4_removes_only_that_link():
              removed, kept = links_db.add("https://example.org/a"), links_db.add("https://example.org/b")
              assert links_db.remove(removed["code"]) is True
              assert links_db.remove(removed["code"]) is False
              assert links_db.find(kept["code"]) == kept
    - name: submit_done
      arguments:
        summary: Covers removal.
