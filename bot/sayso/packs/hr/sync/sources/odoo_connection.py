"""Reading and calling Odoo's models over JSON-RPC."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from sayso.packs.hr.source_section import SourceSection
from sayso.packs.hr.sync.sources import web
from sayso.packs.hr.sync.sources.base import NotSent, Refused, SourceError

Record = dict[str, Any]

_PAGE = 1000
# Odoo rolls the call back on these, and words them for a person.
_REFUSALS = ("AccessError", "MissingError", "RedirectWarning", "UserError", "ValidationError")
_BAD_KEY = "Odoo does not accept the login and key. Check both, and that the key has not expired."


class Connection:
    def __init__(self, section: SourceSection) -> None:
        self._url = f"{section.value('url').rstrip('/')}/jsonrpc"
        self._database, self._login, self._key = map(section.value, ("database", "login", "key"))
        self.client = web.client(self._url)
        self._known: dict[str, Record] = {}

    def readable(self, model: str, fields: list[str]) -> list[str]:
        """Those that this version has and this key may read."""
        return [name for name in fields if name in self.fields(model)]

    def fields(self, model: str) -> Record:
        if model not in self._known:
            self._known[model] = self.call(model, "fields_get", [], attributes=["type", "relation"])
        return self._known[model]

    def must_have(self, model: str, fields: list[str]) -> None:
        if lacking := sorted(set(fields) - self.fields(model).keys()):
            raise SourceError(
                f"This Odoo shows no {', '.join(lacking)} in {model}, so Sayso cannot use it. "
                "Check the key's rights, upgrade Sayso, or sync from exported files."
            )

    def read(self, model: str, domain: list[Any], fields: list[str]) -> Iterator[Record]:
        """Pages by id, since an offset would skip a row when an earlier one is deleted meanwhile."""
        self.must_have(model, [*fields, *(term[0] for term in domain)])
        last = 0
        while page := self.call(
            model, "search_read", [*domain, ["id", ">", last]], fields=fields, order="id", limit=_PAGE
        ):
            if page[-1]["id"] <= last:
                raise SourceError("Odoo gives the same page again and again. Check any cache in front of it.")
            yield from page
            last = page[-1]["id"]

    def call(self, model: str, method: str, *args: object, **named: object) -> Any:
        named["context"] = {"active_test": False} if method == "search_read" else {}
        sign_in = self._database, self.user, self._key
        return self._post("object", "execute_kw", *sign_in, model, method, args, named)

    @cached_property
    def version(self) -> int:
        text = str(self._post("common", "version")["server_version"])
        if not (number := re.search(r"\d+", text)) or int(number[0]) < 17:
            raise NotSent(f"This is Odoo {text}, and Sayso needs 17 or later. Sync from exported files.")
        return int(number[0])

    @cached_property
    def user(self) -> int:
        try:
            user = self._post("common", "authenticate", self._database, self._login, self._key, {})
        except NotSent:
            raise
        except SourceError as error:
            raise NotSent(f"Signing in failed, so check hr.source.database. {error}") from None
        if not user:
            raise NotSent(_BAD_KEY)
        return int(user)

    def _post(self, service: str, method: str, *args: object) -> Any:
        call = {"service": service, "method": method, "args": args}
        sent = {"jsonrpc": "2.0", "method": "call", "params": call}
        answer = web.request(self.client, "Odoo", "POST", self._url, json=sent)
        if answer.status != 200:
            # A proxy's 5xx can come while Odoo is still at work.
            kind = NotSent if 300 <= answer.status < 500 else SourceError
            raise kind(f"Odoo's address answers {answer.status}. Check hr.source.url, and the server.")
        try:
            body = answer.json()
        except ValueError:
            body = None
        if not isinstance(body, dict) or "jsonrpc" not in body:
            raise SourceError(
                "The answer is not from Odoo, but likely a page to sign in. Check hr.source.url."
            )
        if "error" not in body:
            return body.get("result")
        error = body["error"].get("data", {})
        name = error.get("name", "").rpartition(".")[2]
        if name == "AccessDenied":
            raise NotSent(_BAD_KEY)
        if name in _REFUSALS:
            raise Refused(f"Odoo says: {' '.join(error['message'].split())}")
        raise SourceError(f"Odoo failed with {name or 'an error'}. Its log has the cause.")
