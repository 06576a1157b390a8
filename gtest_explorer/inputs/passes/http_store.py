"""A store behind a URL, as nginx's WebDAV module serves one."""

import base64
import netrc
import os
from contextlib import suppress
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from gtest_explorer.inputs.passes.stores import MAX_BYTES, REQUEST_SECONDS
from gtest_explorer.inputs.variables import CREDENTIALS_VARIABLE


class HttpFolder:
    def __init__(self, url: str) -> None:
        self._url = url.rstrip('/')

    def get(self, name: str) -> bytes | None:
        try:
            return self._send('GET', name, None)
        except HTTPError as error:
            if error.code != 404:
                raise
        return None

    def put(self, name: str, content: bytes) -> None:
        self._send('PUT', name, content)

    def _send(self, method: str, name: str, content: bytes | None) -> bytes:
        try:
            request = Request(f'{self._url}/{name}', content, method=method)
            request.add_header('Content-Type', 'application/octet-stream')
            if authorization := self._authorization():
                request.add_unredirected_header('Authorization', authorization)
            with urlopen(request, timeout=REQUEST_SECONDS) as response:
                return bytes(response.read(MAX_BYTES))
        except (HTTPException, ValueError, netrc.NetrcParseError) as error:
            # Its message could quote a password.
            raise OSError(f'the request failed with {type(error).__name__}') from None

    def _authorization(self) -> str:
        if not (given := os.environ.get(CREDENTIALS_VARIABLE, '').strip()):
            with suppress(FileNotFoundError):
                known = netrc.netrc(os.environ.get('NETRC'))
                login = known.authenticators(urlsplit(self._url).hostname or '')
                given = f'{login[0]}:{login[2]}' if login else ''
        if ':' in given:
            return f'Basic {base64.b64encode(os.fsencode(given)).decode()}'
        return given and f'Bearer {given}'
