"""Several matchers over one catalog, in this process."""

from skycaption import Client
from skycaption_app.launcher.roles import Role
from skycaption_app.launcher.stack import Stack


class Cluster:
    def __init__(self, held, **settings):
        self._held, self._settings = held, settings
        self._inner = {role.value: self._start(role)[0] for role in (Role.CAPTIONER, Role.ENCODER)}

    def matchers(self, count):
        """Their addresses, and how to stop each."""
        return zip(*(self._start(Role.MATCHER, shard=f"{index}/{count}") for index in range(count)), strict=True)

    def client(self, matchers):
        address, _ = self._start(Role.GATEWAY, matcher=" ".join(matchers), **self._inner)
        return self._held.enter_context(Client(address))

    def _start(self, role, **settings):
        stack = self._held.enter_context(Stack(**self._settings, **settings))
        return stack.start(role, None), stack.close
