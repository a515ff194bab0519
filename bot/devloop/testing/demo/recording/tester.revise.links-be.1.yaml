- calls:
    - name: edit_file
      arguments:
        path: tests/test_api.py
        old: |-
          def test_an_unknown_code_gets_404(api):
        new: |-
          def test_a_link_is_deleted_once(api):
              code = shorten(api)
              assert [api.delete(f"/links/{code}").status_code for _ in range(2)] == [204, 404]


          def test_an_unknown_code_gets_404(api):
    - name: submit_coverage
      arguments:
        tests:
          AC5:
            - tests/test_api.py::test_a_link_is_deleted_once
