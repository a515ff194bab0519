- calls:
    - name: edit_file
      arguments:
        path: tests/test_store.py
        old: |-
          def test_an_unknown_code_gives_none():
        new: |-
          def test_a_visit_leaves_other_links_alone():
              visited, other = store.add(URL), store.add(URL)
              store.visit(visited["code"])
              assert store.find(other["code"])["visits"] == 0


          def test_an_unknown_code_gives_none():
    - name: submit_coverage
      arguments:
        tests:
          FIX1:
            - tests/test_store.py::test_a_visit_leaves_other_links_alone
