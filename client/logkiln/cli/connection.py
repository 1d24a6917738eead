"""The options that say how to reach a server securely. Every command that has --server gets them."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from logkiln.cli.options import flag, value

Ca = Annotated[
    Path | None, value("--ca", metavar="FILE", help="Use TLS, and trust this authority; by default LOGKILN_CA.")
]
AllowInsecure = Annotated[bool, flag("--allow-insecure", help="Call a server beyond loopback without TLS.")]
_PARAMETERS = [
    inspect.Parameter("ca", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Ca),
    inspect.Parameter("allow_insecure", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=AllowInsecure),
]


def with_connection_options(function: Callable[..., None]) -> Callable[..., None]:
    """They set their variables while the command runs, and so reach every connection that it or a child opens."""
    parameters = inspect.signature(function).parameters
    if "server" not in parameters:
        return function

    @wraps(function)
    def run(ca: Path | None, allow_insecure: bool, **values: Any) -> None:
        given = {"LOGKILN_CA": ca and str(ca.absolute()), "LOGKILN_ALLOW_INSECURE": allow_insecure and "true"}
        changes = {name: text for name, text in given.items() if text}
        before = {name: os.environ[name] for name in changes if name in os.environ}
        os.environ.update(changes)
        try:
            function(**values)
        finally:
            for name in changes:
                del os.environ[name]
            os.environ.update(before)

    extended = [*parameters.values(), *_PARAMETERS]
    run.__signature__ = inspect.Signature(extended)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in extended}
    return run
