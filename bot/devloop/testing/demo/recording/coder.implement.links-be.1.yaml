- calls:
    - name: write_file
      arguments:
        path: src/shortlinks/api.py
        content: |
          """Serves the HTTP API."""

          from flask import Blueprint, Flask, abort, redirect, request
          from werkzeug.exceptions import HTTPException

          from shortlinks import store
          from shortlinks.urls import is_web_url

          UNKNOWN = "There is no such link."

          blueprint = Blueprint("api", __name__)


          def register(app: Flask) -> None:
              app.register_blueprint(blueprint)
              app.register_error_handler(HTTPException, explain)


          def explain(error: HTTPException):
              """Answer every error in JSON, with its own status and headers."""
              headers = [(name, value) for name, value in error.get_headers() if name != "Content-Type"]
              return {"error": error.description}, error.code, headers


          @blueprint.get("/health")
          def health():
              return {"ok": True}


          @blueprint.post("/links")
          def create():
              body = request.get_json(force=True, silent=True)
              url = body.get("url") if isinstance(body, dict) else None
              if not is_web_url(url):
                  abort(400, "Send a JSON object whose `url` is an http or https URL.")
              return store.add(url), 201


          @blueprint.get("/links/<code>")
          def show(code: str):
              return store.find(code) or abort(404, UNKNOWN)


          @blueprint.get("/r/<code>")
          def follow(code: str):
              link = store.visit(code) or abort(404, UNKNOWN)
              return redirect(link["url"])
    - name: submit_done
      arguments:
        summary: Serve links over HTTP
