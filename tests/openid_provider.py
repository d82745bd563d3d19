"""An OpenID Connect provider on loopback, at which one logs in by choosing an account."""

import base64
import http.server
import json
import threading
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT_ID, CLIENT_SECRET = "explorer", "the-client-secret"


class OpenIDProvider(http.server.ThreadingHTTPServer):
    """`accounts` has the claims of each subject."""

    def __init__(self, accounts):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.accounts = accounts
        self.key = RSAKey.generate_key(auto_kid=True)
        self.claims_by_code = {}
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        address, url = urlsplit(self.path), self.server.url
        if address.path == "/authorize":
            request = dict(parse_qsl(address.query))
            self.send("".join(self.link(sub, request) for sub in self.server.accounts), "text/html")
        elif address.path == "/keys":
            self.send(json.dumps({"keys": [self.server.key.as_dict(private=False)]}))
        else:
            metadata = {
                "issuer": url,
                "authorization_endpoint": f"{url}/authorize",
                "token_endpoint": f"{url}/token",
                "jwks_uri": f"{url}/keys",
            }
            self.send(json.dumps(metadata))

    def do_POST(self):
        client = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        assert client == f"{CLIENT_ID}:{CLIENT_SECRET}"
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        now, key = int(time.time()), self.server.key
        claims = self.server.claims_by_code.pop(form["code"])
        claims |= {"iss": self.server.url, "aud": CLIENT_ID, "iat": now, "exp": now + 600}
        signed = jwt.encode({"alg": "RS256", "kid": key.kid}, claims, key)
        self.send(json.dumps({"access_token": "a", "token_type": "Bearer", "id_token": signed}))

    def link(self, subject, request):
        code = f"{subject}-{request['state']}"
        claims = {"sub": subject, "nonce": request["nonce"], **self.server.accounts[subject]}
        self.server.claims_by_code[code] = claims
        answer = urlencode({"code": code, "state": request["state"]})
        return f'<p><a href="{request["redirect_uri"]}?{answer}">{subject}</a></p>'

    def send(self, text, kind="application/json"):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
