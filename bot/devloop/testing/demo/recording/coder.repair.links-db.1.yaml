- calls:
    - name: edit_file
      arguments:
        path: links_db.py
        old: |-
          "UPDATE links SET visits = visits + 1")
        new: |-
          "UPDATE links SET visits = visits + 1 WHERE code = ?", (code,))
    - name: run_tests
- calls:
    - name: submit_done
      arguments:
        summary: A visit counts for its own link only.
