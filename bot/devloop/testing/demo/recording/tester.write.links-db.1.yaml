- calls:
    - name: write_file
      arguments:
        path: tests/test_store.py
        content: |
          from shortlinks import store

          URL = "https://example.org/a"


          def test_an_added_link_is_found():
              link = store.add(URL)
              assert store.find(link["code"]) == link == {"code": link["code"], "url": URL, "visits": 0}


          def test_each_visit_is_counted():
              code = store.add(URL)["code"]
              assert [store.visit(code)["visits"] for _ in range(2)] == [1, 2]


          def test_an_unknown_code_gives_none():
              assert store.find("nothing") is None
              assert store.visit("nothing") is None
    - name: submit_coverage
      arguments:
        tests:
          AC1:
            - tests/test_store.py::test_an_added_link_is_found
          AC2:
            - tests/test_store.py::test_each_visit_is_counted
          AC3:
            - tests/test_store.py::test_an_unknown_code_gives_none
