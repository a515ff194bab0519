- calls:
    - name: edit_file
      arguments:
        path: test_links.py
        old: |-
          def test_ac3_knows_no_other_code():
        new: |-
          def test_ac2_a_visit_leaves_other_links_alone():
              visited, other = links_db.add("https://example.org/a"), links_db.add("https://example.org/b")
              links_db.visit(visited["code"])
              assert links_db.find(other["code"])["visits"] == 0


          def test_ac3_knows_no_other_code():
    - name: submit_done
      arguments:
        summary: Adds a test with two links.
