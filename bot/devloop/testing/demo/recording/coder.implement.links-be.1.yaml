- calls:
    - name: write_file
      arguments:
        path: links_be.py
        content: |
          """The link shortener's HTTP service."""

          import os

          from flask import Flask, abort, redirect, request
          from werkzeug.exceptions import HTTPException

          import links_db
          from urls_mw import is_web_url

          UNKNOWN = "There is no such link."

          app = Flask(__name__)


          @app.errorhandler(HTTPException)
          def explain(error: HTTPException):
              return {"error": error.description}, error.code


          @app.get("/health")
          def health():
              return {"ok": True}


          @app.post("/links")
          def create():
              body = request.get_json(silent=True)
              url = body.get("url") if isinstance(body, dict) else None
              if not is_web_url(url):
                  abort(400, "`url` must be an http or https URL.")
              return links_db.add(url), 201


          @app.get("/links/<code>")
          def show(code: str):
              return links_db.find(code) or abort(404, UNKNOWN)


          @app.get("/r/<code>")
          def follow(code: str):
              link = links_db.visit(code) or abort(404, UNKNOWN)
              return redirect(link["url"])


          if __name__ == "__main__":
              app.run(os.environ["HOST"], int(os.environ["PORT"]))
    - name: submit_done
      arguments:
        summary: Serves the routes with Flask.
