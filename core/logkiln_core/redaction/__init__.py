"""Removes secrets and identities from logs.

`rules` says what to look for. `scanner` finds it and tells `learned`; `rewriter` replaces it with `marks`.
"""

from logkiln_core.redaction.marks import IDENTITY_KINDS, MARK
from logkiln_core.redaction.redactor import RULES_VERSION, Redactor
from logkiln_core.redaction.report import Report
from logkiln_core.redaction.settings import Settings, load_settings

__all__ = ["IDENTITY_KINDS", "MARK", "RULES_VERSION", "Redactor", "Report", "Settings", "load_settings"]
