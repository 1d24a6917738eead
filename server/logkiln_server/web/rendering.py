"""The templates in `html`, and the functions that they use."""

from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
from jinja2.filters import do_filesizeformat
from starlette.requests import Request

from logkiln_core.redaction import IDENTITY_KINDS
from logkiln_server import limits
from logkiln_server.web import links, markup
from logkiln_server.web.inputs import FILTERS


def render(request: Request, page: str, /, **values: Any) -> str:
    return _templates.get_template(page).render(request=request, asked=request.query_params, **values)


def load_all() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def moment(seconds: int) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=max(seconds, limits.LOG_TIMES.start))


def mark_of(kind: str) -> str:
    """The text that every redaction of this kind begins with."""
    return f"[{kind}-" if kind in IDENTITY_KINDS else f"[redacted-{kind}]"


def _minute(seconds: int) -> str:
    return moment(seconds).isoformat(" ", "minutes")


def _counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _quantity(amount: float, unit: str) -> str:
    if unit in ("B", "B/s"):
        return do_filesizeformat(amount).replace("Bytes", "B") + unit[1:]
    return f"{amount:,.10g} {unit}".strip()


def _shortened(text: str, most: int) -> str:
    """Names and paths differ mostly at their ends."""
    return text if len(text) <= most else f"{text[: most // 3]}…{text[most // 3 + 1 - most :]}"


def _sentence(text: object) -> str:
    return f"{str(text)[:1].upper()}{str(text)[1:]}."


def _log_url(name: str, line: int = 0) -> str:
    return f"/log/{quote(name)}" + (f"#L{line}" if line else "")


@jinja2.pass_context
def _url(context: jinja2.runtime.Context, path: str | None = None, /, **changes: object) -> str:
    """This page with some values changed, or another page with the same filters. A label is added to the others."""
    asked = [(key, value) for key, value in context["asked"].multi_items() if path is None or key in FILTERS]
    pairs = [(key, value) for key, value in asked if key not in changes or key == "label"] + list(changes.items())
    query = urlencode(list(dict.fromkeys(pair for pair in pairs if pair[1] not in ("", None))))
    return (path or quote(context["request"].scope["path"])) + (f"?{query}" if query else "")


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "html"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(
    url=_url,
    log_url=_log_url,
    mark_of=mark_of,
    may_revoke=links.may_revoke,
    limits=limits,
    IDENTITY_KINDS=IDENTITY_KINDS,
)
_templates.filters.update(
    line=markup.line,
    template=markup.template,
    minute=_minute,
    counted=_counted,
    quantity=_quantity,
    shortened=_shortened,
    sentence=_sentence,
    number="{:,}".format,
)
