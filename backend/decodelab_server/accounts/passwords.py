"""Checking passwords, at a rate that makes guessing hopeless."""

from functools import cache
from threading import Lock, Semaphore

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from pwdlib import PasswordHash

from decodelab_server.errors import HttpError

_MINUTES = 15
_ARGON2 = PasswordHash.recommended()
# Each takes 64 MB.
_AT_ONCE = Semaphore(2)


def hashed(password: str) -> str:
    with _AT_ONCE:
        return _ARGON2.hash(password)


@cache
def _decoy() -> str:
    return hashed("")


class Throttle:
    """A stranger's guesses at a name lock out that stranger long before they lock out its owner."""

    def __init__(self) -> None:
        self._limiter, self._lock = MovingWindowRateLimiter(MemoryStorage()), Lock()

    def is_right(self, password: str, password_hash: str | None, username: str, address: str) -> bool:
        """It takes as long if there is no such person."""
        of_both = RateLimitItemPerMinute(5, _MINUTES), "both", address, username
        of_name = RateLimitItemPerMinute(30, _MINUTES), "name", username
        of_address = RateLimitItemPerMinute(200, _MINUTES), "address", address
        with self._lock:  # tries count before they are checked, or many at once would all pass
            if not all(self._limiter.hit(*limit) for limit in (of_both, of_address, of_name)):
                raise HttpError(429, "too_many_tries", "There were too many wrong tries.", f"Wait {_MINUTES} minutes.")
        expected = password_hash or _decoy()
        with _AT_ONCE:
            is_right = _ARGON2.verify(password, expected) and password_hash is not None
        if is_right:
            self._limiter.clear(*of_both)
            self._limiter.clear(*of_name)
        return is_right
