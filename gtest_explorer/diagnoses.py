"""What `diagnose` finds out."""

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
