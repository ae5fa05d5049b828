"""Model providers: which to use, the client that calls them, and what the calls cost.

The names here import no SDK and no trio. To make calls, import `.client.ModelClient` and `.ledger.Ledger`.
"""

from .catalog import NAMES, TIERS, Tier
from .choice import Availability, Choice, choose, survey
from .messages import Reply, Request, Status, Usage
from .redaction import Redactor
from .settings import Provider
from .spending import Account, Spending
from .tokens import estimate_tokens, estimator_name

__all__ = [
    "NAMES",
    "TIERS",
    "Account",
    "Availability",
    "Choice",
    "Provider",
    "Redactor",
    "Reply",
    "Request",
    "Spending",
    "Status",
    "Tier",
    "Usage",
    "choose",
    "estimate_tokens",
    "estimator_name",
    "survey",
]
