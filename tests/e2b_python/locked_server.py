"""Runs in a sandbox: a server that turns everyone away, and notes the credentials that it is shown."""

import http.server
import sys


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print(self.headers.get("Authorization", ""), flush=True)
        self.send_response(401)
        self.send_header("WWW-Authenticate", "Basic")
        self.send_header("X-Host", self.headers["Host"])
        self.end_headers()


http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
