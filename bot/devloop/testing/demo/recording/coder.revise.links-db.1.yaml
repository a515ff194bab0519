- calls:
    - name: edit_file
      arguments:
        path: src/shortlinks/store.py
        old: |-
          return find(code)
        new: |-
          return find(code)


          def remove(code: str) -> bool:
              """Delete the link, and say whether there was one."""
              with connect() as db:
                  return db.execute("DELETE FROM links WHERE code = ?", [code]).rowcount == 1
    - name: submit_done
      arguments:
        summary: Let a link be removed
