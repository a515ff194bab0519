- calls:
    - name: edit_file
      arguments:
        path: links_db.py
        old: |-
          def visit(code: str)
        new: |-
          def remove(code: str) -> bool:
              with _transaction() as database:
                  return database.execute("DELETE FROM links WHERE code = ?", (code,)).rowcount == 1


          def visit(code: str)
    - name: submit_done
      arguments:
        summary: Adds remove.
