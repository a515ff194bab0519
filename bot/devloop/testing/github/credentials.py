"""Checks the App's JWTs, and issues and checks installation tokens."""

import functools
import secrets
from dataclasses import dataclass

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from devloop.testing.github.errors import Denied
from devloop.testing.github.world import APP_ID, CLIENT_ID, Clock, Installation, Repo, World

TOKEN_LIFETIME_S = 3600
_JWT_LIFETIME_S = 600


@dataclass(frozen=True)
class Grant:
    installation: Installation
    permissions: dict[str, str]  # as they were when the token was issued
    repo_ids: list[int] | None  # if it was narrowed to some
    expires: float

    def reaches(self, repo: Repo) -> bool:
        return repo.owner == self.installation.account and (self.repo_ids is None or repo.id in self.repo_ids)


def allows(permissions: dict[str, str], name: str, level: str) -> bool:
    return permissions.get(name) in (level, "write")


def _check_active(installation: Installation) -> None:
    if installation.suspended_at:
        raise Denied(403, "This installation has been suspended")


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
        if str(claims["iss"]) not in (str(APP_ID), CLIENT_ID):
            raise Denied(404, "Integration not found")
        if not claims["iat"] <= self._clock() < claims["exp"] <= self._clock() + _JWT_LIFETIME_S:
            raise Denied(401, "The JSON web token has expired, or its times are out of range")

    def issue(self, installation: Installation, permissions: dict[str, str] | None, repo_ids: list[int] | None) -> str:
        _check_active(installation)
        granted = self._world.granted(installation)
        if not all(allows(granted, name, level) for name, level in (permissions or {}).items()):
            raise Denied(422, "The permissions requested are not granted to this installation.")
        token = f"ghs_{APP_ID}_{secrets.token_urlsafe(24)}"
        granted = {"metadata": "read", **permissions} if permissions else granted
        self._grants[token] = Grant(installation, granted, repo_ids, self._clock() + TOKEN_LIFETIME_S)
        self.issued.append(token)
        return token

    def revoke_all(self) -> None:
        self._grants.clear()

    def grant(self, token: str) -> Grant | None:
        """Returns a token's grant, or None if it is unknown, has expired, or has outlived its installation."""
        grant = self._grants.get(token)
        installed = grant is not None and grant.installation in self._world.installations.values()
        return grant if grant and installed and self._clock() < grant.expires else None

    def check_grant(self, token: str) -> Grant:
        if grant := self.grant(token):
            _check_active(grant.installation)
            return grant
        raise Denied(401, "Bad credentials")

    def check_token(self, token: str, repo: Repo | None, needs: str) -> Repo:
        """Checks that a token has the permission `needs`, such as `issues=write`, on a repository."""
        grant = self.check_grant(token)
        if repo is None or not grant.reaches(repo):
            raise Denied(404, "Not Found")
        if not allows(grant.permissions, *needs.split("=")):
            hint = {"X-Accepted-GitHub-Permissions": needs}
            raise Denied(403, "Resource not accessible by integration", headers=hint)
        return repo
