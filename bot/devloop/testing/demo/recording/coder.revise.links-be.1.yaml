- calls:
    - name: edit_file
      arguments:
        path: links_be.py
        old: |-
          @app.get("/r/<code>")
        new: |-
          @app.delete("/links/<code>")
          def delete(code: str):
              if not links_db.remove(code):
                  abort(404, UNKNOWN)
              return "", 204


          @app.get("/r/<code>")
    - name: submit_done
      arguments:
        summary: Adds the DELETE route.
