"""Checks the App's JWTs, and issues and checks installation tokens."""

import functools
import secrets
from dataclasses import dataclass

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from devloop.testing.github.world import APP_ID, Clock, Repo, World

TOKEN_LIFETIME_S = 3600
_JWT_LIFETIME_S = 600


class Denied(Exception):
    """An error reply."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Grant:
    installation_id: int
    permissions: dict[str, str]  # as they were when the token was issued
    expires: float


@functools.cache
def _app_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def private_key_pem() -> str:
    pkcs1 = serialization.PrivateFormat.TraditionalOpenSSL
    return _app_key().private_bytes(serialization.Encoding.PEM, pkcs1, serialization.NoEncryption()).decode()


class Credentials:
    def __init__(self, world: World, clock: Clock) -> None:
        self._world = world
        self._clock = clock
        self.issued: list[str] = []
        self._grants: dict[str, Grant] = {}

    def check_app(self, token: str) -> None:
        try:
            # The times are checked below, on our own clock.
            claims = jwt.decode(
                token,
                _app_key().public_key(),
                algorithms=["RS256"],
                options={"verify_exp": False, "verify_iat": False, "require": ["iat", "exp", "iss"]},
            )
        except jwt.InvalidTokenError:
            raise Denied(401, "A JSON web token could not be decoded") from None
        if str(claims["iss"]) != str(APP_ID):
            raise Denied(404, "Integration not found")
        if not claims["iat"] <= self._clock() < claims["exp"] <= self._clock() + _JWT_LIFETIME_S:
            raise Denied(401, "The JSON web token has expired, or its times are out of range")

    def issue(self, installation_id: int) -> str:
        if installation_id not in map(self._world.installation_id, self._world.accounts):
            raise Denied(404, "Not Found")
        token = f"ghs_{APP_ID}_{secrets.token_urlsafe(24)}"
        self._grants[token] = Grant(installation_id, dict(self._world.permissions), self._clock() + TOKEN_LIFETIME_S)
        self.issued.append(token)
        return token

    def revoke_all(self) -> None:
        self._grants.clear()

    def check_token(self, token: str, repo: Repo | None, needs: str) -> Repo:
        """`needs` is such as `issues=write`."""
        grant = self._grants.get(token)
        if grant is None or grant.expires <= self._clock():
            raise Denied(401, "Bad credentials")
        if repo is None or grant.installation_id != self._world.installation_id(repo.owner):
            raise Denied(404, "Not Found")
        name, level = needs.split("=")
        if grant.permissions.get(name) not in (level, "write"):
            raise Denied(403, "Resource not accessible by integration")
        return repo
