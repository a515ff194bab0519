- calls:
    - name: edit_file
      arguments:
        path: test_routes.py
        old: |-
          assert api.get("/r/nothing").status_code == 404
        new: |-
          assert api.get("/r/nothing").status_code == 404


          def test_ac5_a_link_is_deleted_once(api):
              code = shorten(api)
              assert api.delete(f"/links/{code}").status_code == 204
              assert api.delete(f"/links/{code}").status_code == 404
    - name: submit_done
      arguments:
        summary: Covers deleting.
