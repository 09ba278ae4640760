"""As much of the Hugging Face hub as its real client needs, for one repository, on loopback."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

COMMIT = "a" * 40


@contextmanager
def publishing(folder, name, kind):
    """Gives the port. `kind` is "models" or "datasets"."""
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    tree = [
        {"type": "file", "path": path, "size": len(body), "oid": hashlib.sha1(body).hexdigest()}
        for path, body in files.items()
    ]
    information, home = json.dumps({"id": name, "sha": COMMIT}).encode(), f"/{kind}/{name}".removeprefix("/models")
    pages = {
        f"/api/{kind}/{name}": information,
        f"/api/{kind}/{name}/revision/main": information,
        f"/api/{kind}/{name}/tree/{COMMIT}": json.dumps(tree).encode(),
        **{f"{home}/resolve/{COMMIT}/{path}": body for path, body in files.items()},
    }

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            body = pages.get(unquote(self.path.partition("?")[0]), b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", len(body))
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port
        server.shutdown()
