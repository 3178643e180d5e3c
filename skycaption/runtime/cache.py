"""The Redis cache. Whatever Redis does, answers stay the same: a fault of any kind is a miss."""

import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from google.protobuf.message import Message

from skycaption.errors import InvalidInputError
from skycaption.runtime import metrics
from skycaption.runtime.settings import Settings

M = TypeVar("M", bound=Message)

_log = logging.getLogger(__name__)
_LIFETIME_SECONDS = 7 * 24 * 3600
_TIMEOUT_SECONDS = 0.25
_REST_SECONDS = 5
_CHECKSUM_BYTES = 16


class Cache:
    """Protobuf messages by key, for one model. With no Redis configured it keeps nothing."""

    def __init__(self, settings: Settings) -> None:
        self._prefix = f"skycaption:{settings.model_folder.fingerprint}"
        self._redis = _connect(settings.redis_url.get_secret_value()) if settings.redis_url else None
        self._resting_until = 0.0

    def through(
        self, kind: type[M], keys: Sequence[Message], make: Callable[[list[int]], Sequence[M]], by: str = ""
    ) -> list[M]:
        """One message for each key. `make` is given the positions of those that are not cached.

        `by` is the fingerprint of whatever makes them, if that is not the model alone.
        """
        if self._redis is None or not keys:
            return list(make(list(range(len(keys)))))
        digests = (hashlib.sha256(key.SerializeToString(deterministic=True)).hexdigest() for key in keys)
        names = [f"{self._prefix}{by}:{kind.DESCRIPTOR.name}:{digest}" for digest in digests]
        found: dict[int, M] = {}
        for position, value in enumerate(self._try(lambda redis: redis.mget(names)) or ()):
            if value and value == _seal(names[position], body := value[_CHECKSUM_BYTES:]):
                found[position] = kind.FromString(body)
        for result, count in (("hit", len(found)), ("miss", len(keys) - len(found))):
            metrics.CACHE_LOOKUPS.labels(kind.DESCRIPTOR.name, result).inc(count)
        if missing := [position for position in range(len(keys)) if position not in found]:
            found.update(zip(missing, make(missing), strict=True))
            batch = self._redis.pipeline(transaction=False)
            for position in missing:
                value = _seal(names[position], found[position].SerializeToString())
                batch.set(names[position], value, ex=_LIFETIME_SECONDS)
            self._try(lambda _: batch.execute())
        return [found[position] for position in range(len(keys))]

    def close(self) -> None:
        if self._redis is not None:
            self._redis.close()

    def _try(self, command: Callable[[Any], Any]) -> Any:
        from redis import RedisError

        if time.monotonic() < self._resting_until:
            return None
        try:
            return command(self._redis)
        except RedisError as error:
            # Without a rest, every call would wait out the timeout of a silent server.
            self._resting_until = time.monotonic() + _REST_SECONDS
            _log.warning("Redis failed with %s. Going on without the cache.", type(error).__name__)
            return None


def _seal(name: str, body: bytes) -> bytes:
    """The checksum covers the key too, so a good value under the wrong key is a miss."""
    return hashlib.blake2b(name.encode() + body, digest_size=_CHECKSUM_BYTES).digest() + body


def _connect(url: str) -> Any:
    from redis import Redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    try:
        return Redis.from_url(
            url, socket_timeout=_TIMEOUT_SECONDS, socket_connect_timeout=_TIMEOUT_SECONDS, retry=Retry(NoBackoff(), 0)
        )
    except ValueError:
        raise InvalidInputError("SKYCAPTION_REDIS_URL is not valid. Write it as redis://HOST:PORT.") from None
