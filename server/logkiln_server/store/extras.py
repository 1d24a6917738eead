"""Libraries that only a shared store needs."""

import json
import shlex
import sys
from importlib import metadata, util
from urllib.parse import unquote, urlsplit

from logkiln_core.errors import InvalidError


def require(**modules: str) -> None:
    """`modules` has the module that each extra brings."""
    if missing := [extra for extra, module in modules.items() if not util.find_spec(module)]:
        raise InvalidError(f"this needs {' and '.join(modules[extra] for extra in missing)}: run {_command(missing)}")


def _command(extras: list[str]) -> str:
    """logkiln is in no package index, so the command names the place that it was installed from."""
    origin = json.loads(metadata.distribution("logkiln").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    project = unquote(url.path) if url.scheme == "file" else "PATH/TO/logkiln"
    editable = ["--editable"] if origin.get("dir_info", {}).get("editable") else []
    return shlex.join([sys.executable, "-m", "pip", "install", *editable, f"{project}[{','.join(extras)}]"])
