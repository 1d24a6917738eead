"""HTTP without a browser: no redirect is followed and nothing is decoded."""

import re
from contextlib import closing
from html import unescape
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit


class Answer(NamedTuple):
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def html(self):
        return self.body.decode()

    @property
    def text(self):
        return unescape(re.sub(r"<[^>]*>", "", self.html))


class Visitor:
    def __init__(self, url, headers=(), tls=None):
        self.url, self.headers, self._tls = url, dict(headers), tls

    def get(self, path, method="GET", body=None, **headers):
        host = urlsplit(self.url).netloc
        headers = self.headers | {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(HTTPSConnection(host, context=self._tls) if self._tls else HTTPConnection(host)) as connection:
            connection.request(method, path.removeprefix(self.url), body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def post(self, path, fields, **headers):
        return self.get(path, "POST", urlencode(fields), **headers)

    def sign_in(self, token):
        """Also gives the key that this session's forms carry."""
        self.headers["Cookie"] = self.post("/signin", {"token": token}).headers["set-cookie"].partition(";")[0]
        return re.search(r'name="key" value="(\w+)"', self.get("/links").html)[1]
