"""What `diagnose` finds out."""

import itertools
from enum import Enum
from typing import NamedTuple


class Cause(str, Enum):
    ALWAYS = 'always'
    FLAKY = 'flaky'
    ORDER = 'order'
    PARALLEL = 'parallel'
    LOAD = 'load'
    RMW = 'rmw'
    NOT_REPRODUCED = 'not_reproduced'


class Diagnosis(NamedTuple):
    id: str
    cause: Cause
    # For people: the cause, with its evidence and any cure.
    sentence: str
    # How often the case ran in the way that `reproduce` runs it, and how often it then failed.
    tries: int = 0
    failures: int = 0
    culprits: tuple[str, ...] = ()
    # The words of that command after `run`.
    reproduce: tuple[str, ...] = ()
    # False if the time ran out, or the user stopped it, before it had been repeated enough.
    is_confirmed: bool = True

    @property
    def debug_after(self) -> tuple[str, ...]:
        """The ids of the cases that must run before it in a debugger, for it to fail."""
        is_spoilt = self.cause is Cause.ORDER and set(self.culprits) <= set(self.reproduce)
        return self.culprits if is_spoilt else ()

    @property
    def seed(self) -> int:
        """The seed of the order in which the case fails; 0 for the registered order."""
        after = (b for a, b in itertools.pairwise(self.reproduce) if a == '--shuffle')
        return int(next(after, 0))
