"""Isolates processes in Linux namespaces."""

import asyncio
import os
import shutil
import socket
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from devloop.records.errors import EnvironmentFault
from devloop.sandbox.isolation import Isolation, Mounts
from devloop.sandbox.process import ANNOUNCE, Launch, announce, running

MAX_MEMORY = 2 * 2**30
MAX_AGENT_MEMORY = 8 * 2**30  # a JavaScript engine reserves far more than it uses, and with less can't compile
MAX_FILE_SIZE = 256 * 2**20
MAX_PROCESSES = 512

# Not all of /usr: people keep applications and their secrets in /usr/src and /usr/local.
_SYSTEM = (
    *(f"{root}/{name}" for root in ("/usr", "") for name in ("bin", "sbin", "lib", "lib64")),
    *("/usr/libexec", "/usr/share", "/etc/alternatives", "/etc/ld.so.cache", "/etc/mime.types"),
)
# No --new-session: the launch has no terminal anyway, and in one group a single kill reaches the sandbox's init.
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent"),
    *("--cap-drop", "ALL", "--hostname", "localhost", "--clearenv"),
)
_LIMITS = (f"--nproc={MAX_PROCESSES}", "--core=0")
# bubblewrap's init asks to die with its parent only after it has forked, and then sleeps. A program that began before
# that would outlive a DevLoop that is killed just then.
_AWAIT_INIT = 'while read -r _ _ _init _ </proc/1/stat && [ "$_init" != S ]; do :; done'
# A socket belongs to the network that it was made in, whichever process holds it later.
_HAND_OVER_A_SOCKET = """import socket
with socket.create_server(("127.0.0.1", 0)) as listener:
    socket.send_fds(socket.socket(fileno=0), [b"."], [listener.fileno()])
"""


@dataclass(frozen=True)
class Bubblewrap:
    network: int | None = None  # the process whose loopback is shared

    def locate(self, inside: str, outside: Path) -> str:
        return inside

    def launch(self, mounts: Mounts, argv: Sequence[str], scratch: Path) -> Launch:
        variables = [word for name, value in mounts.environment("/tmp").items() for word in ("--setenv", name, value)]
        options = [
            *self._entrance(),
            *variables,
            *_system(),
            *_mounts(mounts),
            "--remount-ro",
            "/",
            "--chdir",
            mounts.cwd,
        ]
        limits = [f"--data={MAX_AGENT_MEMORY if mounts.for_agent else MAX_MEMORY}", *_LIMITS]
        limits.append(f"--fsize={mounts.max_file_size or MAX_FILE_SIZE}")
        if mounts.uid is not None:
            options += ["--uid", str(mounts.uid), "--gid", str(mounts.uid)]
        program = [*announce(_AWAIT_INIT), *argv]
        if mounts.for_agent:  # if SIGTERM ended bubblewrap, all inside would be killed at once
            options = [_program("env"), "--ignore-signal=TERM", *options]
            program = [_system_program("env"), "--default-signal=TERM", *program]
        # bubblewrap's own environment can be read from inside, at /proc/1/environ.
        return Launch([*options, "--", _system_program("prlimit"), *limits, "--", *program], env={}, cwd=Path("/"))

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[Isolation]:
        holder = [_program("bwrap"), "--unshare-user", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"]
        launch = Launch([*holder, *ANNOUNCE, "/bin/sh", "-c", "echo $$; read -r never"], env={}, cwd=Path("/"))
        async with running(launch, split_stderr=True) as process:
            while not str(process.stdout).endswith("\n"):
                if process.has_exited:
                    await process.end()
                    raise EnvironmentFault(f"The sandbox did not start: {process.stderr}".strip())
                await asyncio.sleep(0.005)
            yield Bubblewrap(network=int(str(process.stdout)))

    async def listen(self) -> socket.socket:
        argv = [*self._into_the_network(), sys.executable, "-I", "-S", "-c", _HAND_OVER_A_SOCKET]
        ours, theirs = socket.socketpair()
        with ours, theirs:
            async with running(Launch(argv, env={}, cwd=Path("/")), streams=(theirs, theirs)) as process:
                await process.exits_within(60)
            if process.transport.get_returncode():
                raise EnvironmentFault(f"The sandbox did not start: {process.stderr}".strip())
            return _received_socket(ours)

    def port(self, serial: int) -> int:
        return 20_000 + serial % 10_000  # below the ports that clients are given

    def _entrance(self) -> list[str]:
        if self.network is None:
            return [_program("bwrap"), *_ISOLATION]
        return [*self._into_the_network(), _program("bwrap"), *_ISOLATION, "--share-net"]

    def _into_the_network(self) -> list[str]:
        return [_program("nsenter"), "--target", str(self.network), "--user", "--net", "--preserve-credentials", "--"]


def _program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise EnvironmentFault(f"The sandbox did not start: {name} is not on PATH.")


def _system_program(name: str) -> str:
    """Finds a program for use inside, where a repository's own programs come first on PATH."""
    return shutil.which(name, path="/usr/bin:/bin") or f"/usr/bin/{name}"


def _received_socket(channel: socket.socket) -> socket.socket:
    _, (descriptor,), _, _ = socket.recv_fds(channel, 1, 1)
    os.set_inheritable(descriptor, False)
    return socket.socket(fileno=descriptor)


def _system() -> Iterator[str]:
    for path in map(Path, _SYSTEM):
        if path.is_symlink():
            yield from ("--symlink", str(path.readlink()), str(path))
        else:
            yield from ("--ro-bind-try", str(path), str(path))
    yield from ("--ro-bind", str(Path(__file__).with_name("etc") / "hosts"), "/etc/hosts")
    yield from ("--proc", "/proc", "--dev", "/dev")
    for folder in ("/tmp", "/dev/shm"):
        yield from ("--size", str(MAX_FILE_SIZE), "--tmpfs", folder)
    yield from ("--remount-ro", "/dev")


def _mounts(mounts: Mounts) -> Iterator[str]:
    for toolchain in mounts.toolchains:
        for folder in toolchain.folders:
            yield from ("--ro-bind", str(folder), str(folder))
        for folder in toolchain.hidden:
            yield from ("--tmpfs", str(folder), "--remount-ro", str(folder))
    for inside, outside in mounts.readable.items():
        yield from ("--ro-bind-try", str(outside), inside)
    for inside, outside in mounts.writable.items():
        if overlay := mounts.overlays.get(inside):
            for layer in overlay.lower:
                yield from ("--overlay-src", str(layer))
            if overlay.is_read_only:
                yield from ("--overlay-src", str(outside), "--ro-overlay", inside)
            else:  # mounting empties the work folder, so no two sandboxes may share one
                yield from ("--overlay", str(outside), mkdtemp(dir=overlay.work), inside)
        else:
            yield from ("--bind", str(outside), inside)


def advice(failure: str, platform: str = sys.platform, root: Path = Path("/")) -> str:
    """Says what to do about a sandbox that did not start."""
    apparmor = root / "proc/sys/kernel/apparmor_restrict_unprivileged_userns"
    if platform != "linux":
        return "bubblewrap needs Linux: run DevLoop in a Linux container or virtual machine, or in WSL 2."
    if "bwrap is not on PATH" in failure or "Unknown option" in failure:
        return "Install bubblewrap 0.8 or later: `apt install bubblewrap` or `dnf install bubblewrap`."
    if "nsenter is not on PATH" in failure or "execvp /usr/bin/prlimit" in failure:
        return "Install util-linux, which has nsenter and prlimit."
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        return (
            "This container may not create namespaces. Start it as docs/deploy.md says, whose Compose file sets "
            "seccomp=unconfined, apparmor=unconfined and systempaths=unconfined, and which covers Ubuntu hosts too."
        )
    if apparmor.exists() and apparmor.read_text().strip() == "1":
        profile = f"profile devloop-bwrap {shutil.which('bwrap')} flags=(unconfined) {{ userns, }}"
        return (
            f"AppArmor keeps user namespaces from bubblewrap. As root, write `abi <abi/4.0>, {profile}` "
            "to /etc/apparmor.d/devloop-bwrap, then run `systemctl reload apparmor`."
        )
    return (
        "Allow user namespaces. As root: `sysctl user.max_user_namespaces=15000` "
        "and, where that setting exists, `sysctl kernel.unprivileged_userns_clone=1`."
    )
