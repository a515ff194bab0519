- calls:
    - name: edit_file
      arguments:
        path: src/shortlinks/api.py
        old: |-
          @blueprint.get("/r/<code>")
        new: |-
          @blueprint.delete("/links/<code>")
          def delete(code: str):
              if not store.remove(code):
                  abort(404, UNKNOWN)
              return "", 204


          @blueprint.get("/r/<code>")
    - name: submit_done
      arguments:
        summary: Delete a link over HTTP
