- calls:
    - name: edit_file
      arguments:
        path: tests/test_store.py
        old: |-
          assert store.visit("nothing") is None
        new: |-
          assert store.visit("nothing") is None


          def test_only_the_removed_link_is_gone():
              removed, kept = store.add(URL), store.add(URL)
              assert store.remove(removed["code"]) is True
              assert store.remove(removed["code"]) is False
              assert store.find(removed["code"]) is None
              assert store.find(kept["code"]) == kept
    - name: submit_coverage
      arguments:
        tests:
          AC4:
            - tests/test_store.py::test_only_the_removed_link_is_gone
