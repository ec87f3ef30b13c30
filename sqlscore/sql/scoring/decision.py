"""The decision, compiled from the policy. Every approval or referral that a query returns or counts comes from here."""

from collections.abc import Iterable, Sequence

from sqlscore.card.policy import Policy
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, case, cast, op
from sqlscore.sql.dialects.base import Dialect

APPROVE, DECLINE, REFER = "approve", "decline", "refer"


def decision(policy: Policy, score: Node, no_evidence: Iterable[Node | None], dialect: Dialect) -> Node | None:
    """Return a row's decision, or None if the policy makes none. The first test that holds decides.

    `no_evidence` holds each feature's `BinMatcher.lacks_evidence`.
    """
    if policy.cutoff is None:
        return None
    tests = [(_is_referred(no_evidence), REFER), (at_least(score, policy.cutoff, dialect), APPROVE)]
    return cast(case([(test, result) for test, result in tests if test], DECLINE), "TEXT")


def referral_mark(no_evidence: Sequence[Node | None], by_feature: bool = False) -> Node:
    """Return NULL unless the row is referred at any cutoff, so that counts by score can serve every cutoff.

    With `by_feature` the mark has a 1 or a 0 for each feature.
    """
    referred = _is_referred(no_evidence)
    if referred is None:
        return cast(None, "TEXT")
    digits = (case([(flag, "1")] if flag else [], "0") for flag in no_evidence)
    return cast(case([(referred, nodes.concat(digits) if by_feature else "1")]), "TEXT")


def at_least(score: Node, bound: float, dialect: Dialect) -> Node:
    return op(score, ">=", bound if bound == int(bound) and abs(bound) < 2**53 else dialect.double(bound))


def _is_referred(no_evidence: Iterable[Node | None]) -> Node | None:
    """A value without evidence is referred, so that a broken data feed approves nobody."""
    flags = [flag for flag in no_evidence if flag]
    return nodes.any_of(flags) if flags else None
