"""What to look for, as data. `rule` explains the form; the tests run every example."""

from logkiln_core.redaction.rules import accounts, addresses, commands, contexts, hosts, keys, people, providers
from logkiln_core.redaction.rules.rule import Rule
from logkiln_core.redaction.settings import Settings

# Where finds overlap, the mask takes its name from a more exact one.
VAGUE_KINDS = ("password", "token", "key", "secret", "credential", "cookie", "signature")


def secret_rules() -> list[Rule]:
    return [*keys.RULES, *providers.RULES, *commands.RULES, *contexts.RULES]


def identity_rules(settings: Settings) -> list[Rule]:
    own_domains = hosts.domain_rules(settings.internal_domains)
    return [*people.RULES, *accounts.RULES, *addresses.RULES, *hosts.RULES, *own_domains]
