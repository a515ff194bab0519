- text: The UPDATE has no WHERE clause.
  calls:
    - name: edit_file
      arguments:
        path: src/shortlinks/store.py
        old: |-
          "UPDATE links SET visits = visits + 1")
        new: |-
          "UPDATE links SET visits = visits + 1 WHERE code = ?", [code])
    - name: submit_done
      arguments:
        summary: Count a visit for its own link only
