"""A stand-in for Pyroscope, which takes what its reference for `POST /ingest` allows and refuses the rest."""
import email.parser
import http.server
import json
import re
import threading
import urllib.parse

PARAMETERS = {"name", "from", "until", "format", "sampleRate", "spyName", "units", "aggregationType"}
NAME = re.compile(r"[\w.-]+(\{(\w+=[^,{}]+,?)*\})?")


def check(query, files):
    assert {"name", "from", "until"} <= set(query) <= PARAMETERS and query["format"] == "pprof"
    assert NAME.fullmatch(query["name"]) and int(query["from"]) <= int(query["until"])
    assert set(files) <= {"profile", "sample_type_config"} and files["profile"].startswith(b"\x1f\x8b")
    for config in json.loads(files.get("sample_type_config", "{}")).values():
        assert set(config) <= {"units", "aggregation", "display-name", "sampled"}
        assert config["units"] in ["samples", "objects", "bytes"] and config["aggregation"] in ["sum", "average"]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        url = urllib.parse.urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        form = email.parser.BytesParser().parsebytes(
            f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body)
        try:
            assert url.path == "/ingest" and form.get_content_type() == "multipart/form-data"
            files = {part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True)
                     for part in form.get_payload() if part.get_filename()}
            check(query := dict(urllib.parse.parse_qsl(url.query)), files)
            self.server.taken.append((query, files["profile"], self.headers))
            self.send_response(200)
        except (AssertionError, KeyError, ValueError):
            self.send_response(422)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Pyroscope(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.taken = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *arguments):
        self.shutdown()
        super().__exit__(*arguments)
