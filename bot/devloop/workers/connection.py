"""Makes DevLoop's few calls to Temporal. They raise Setback if waiting can help, and else EnvironmentFault."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import cache

import structlog
from temporalio import exceptions
from temporalio.api.workflowservice.v1 import DeleteActivityExecutionRequest, DescribeNamespaceRequest
from temporalio.client import ActivityFailureError, Client
from temporalio.common import ActivityIDConflictPolicy, RetryPolicy
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter
from temporalio.service import RPCError, RPCStatusCode

from devloop.concurrency import uninterrupted
from devloop.records.errors import EnvironmentFault, UsageError
from devloop.records.text import one_line
from devloop.workers.protocol import Setback
from devloop.workers.server import Server

log = structlog.get_logger()

AT_START_S = 30
_CALL_S = 20
_DELETE_S = 5
_NEEDED = "It must be 1.31 or later, with `activity.enableStandalone` set to true in its dynamic configuration."
_ADVICE = {
    RPCStatusCode.UNAUTHENTICATED: "Check DEVLOOP_TEMPORAL_API_KEY.",
    RPCStatusCode.PERMISSION_DENIED: "Check DEVLOOP_TEMPORAL_API_KEY, and that it may write in this namespace.",
    RPCStatusCode.UNIMPLEMENTED: _NEEDED,
    RPCStatusCode.INVALID_ARGUMENT: "Check DEVLOOP_TEMPORAL_NAMESPACE and DEVLOOP_TEMPORAL_TASK_QUEUE.",
}


class Connection:
    def __init__(self, server: Server, identity: str | None = None) -> None:
        self.server = server
        self._identity = identity
        self._client: Client | None = None

    async def open(self, patience_s: float) -> Client:
        """Connects a process that is starting, perhaps together with the server. Raises UsageError."""
        deadline, warned = time.monotonic() + patience_s, False
        while True:
            try:
                return await self.check()
            except (Setback, EnvironmentFault) as problem:
                if isinstance(problem, EnvironmentFault) or time.monotonic() >= deadline:
                    raise UsageError(str(problem)) from problem
                if not warned:
                    log.warning(f"Waiting up to {patience_s:g} s for the server", cause=str(problem))
                warned = True
            await asyncio.sleep(0.5)

    async def check(self) -> Client:
        namespace = self.server.namespace
        async with self._calling() as client:
            try:
                about = await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=namespace))
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise
                fix = "Create it, or set DEVLOOP_TEMPORAL_NAMESPACE."
                raise EnvironmentFault(f"{self.server} has no namespace {namespace!r}. {fix}") from error
        if not about.namespace_info.capabilities.standalone_activities:
            raise EnvironmentFault(f"{self.server} runs no standalone activities. {_NEEDED}")
        return client

    async def start(
        self,
        activity: str,
        argument: bytes,
        *,
        id: str,
        queue: str,
        queued_s: float,
        running_s: float,
        heartbeat_s: float = 0,
    ) -> None:
        """Starts an activity, which Temporal tries once.

        So an id names one attempt, and a late answer has nobody waiting for it.
        """

        async def request() -> None:
            async with self._calling() as client:
                await client.start_activity(
                    activity,
                    argument,
                    id=id,
                    task_queue=queue,
                    schedule_to_start_timeout=timedelta(seconds=queued_s),
                    start_to_close_timeout=timedelta(seconds=running_s),
                    heartbeat_timeout=timedelta(seconds=heartbeat_s),
                    retry_policy=RetryPolicy(maximum_attempts=1),
                    id_conflict_policy=ActivityIDConflictPolicy.USE_EXISTING,
                )

        # Cancelled half-way, the request might arrive after the one that deletes the activity.
        await uninterrupted(request())

    async def argument(self, id: str) -> bytes:
        async with self._calling() as client:
            about = await client.get_activity_handle(id).describe(include_input=True)
            [argument] = await about.input() or []
            return bytes(argument)

    async def answer(self, id: str) -> bytes:
        """Waits for as long as the activity lasts, and for ever if the server hangs."""
        async with self._calling(limit_s=None) as client:
            handle = client.get_activity_handle(id)
            try:
                return bytes(await handle.result())
            except ActivityFailureError as failure:
                raise Setback(_told(failure.cause, (await handle.describe()).last_worker_identity)) from failure
            except asyncio.CancelledError as cancelled:
                if isinstance(cancelled.__cause__, RPCError):  # the SDK's word for a call that was cut off
                    raise cancelled.__cause__ from None
                raise

    async def delete(self, id: str) -> bool:
        """Deletes an activity, and says whether it was there.

        A worker that is running it learns at its next heartbeat. What stays will expire.
        """
        with suppress(Setback, EnvironmentFault):
            async with self._calling(_DELETE_S) as client:
                request = DeleteActivityExecutionRequest(namespace=self.server.namespace, activity_id=id)
                await client.workflow_service.delete_activity_execution(request, retry=True)  # it may be busy
                return True
        return False

    @asynccontextmanager
    async def _calling(self, limit_s: float | None = _CALL_S) -> AsyncIterator[Client]:
        try:
            async with asyncio.timeout(limit_s):
                self._client = self._client or await self._connect()
                yield self._client
        except TimeoutError as error:
            raise self._unreachable("it does not answer") from error
        except RPCError as error:
            if advice := _ADVICE.get(error.status):
                raise EnvironmentFault(f"{self.server} refuses: {error.message.rstrip('.')}. {advice}") from error
            if error.status == RPCStatusCode.NOT_FOUND:
                raise Setback(f"{self.server} has lost the job: {error.message}") from error
            raise self._unreachable(error.message) from error

    async def _connect(self) -> Client:
        server = self.server
        try:
            return await Client.connect(
                server.address,
                namespace=server.namespace,
                api_key=server.api_key,
                tls=server.tls or bool(server.api_key),
                identity=self._identity,
                runtime=_runtime(),
            )
        except (RuntimeError, ValueError) as error:
            # The SDK gives nested Rust structures. The innermost message, if there is one, is the cause.
            said = re.findall(r'(?:message|error): "([^"]+)"|error: (\w+\(\w+)', str(error))
            raise self._unreachable("".join(said[-1]).replace("(", ": ") if said else str(error)) from error

    def _unreachable(self, cause: str) -> Setback:
        fix = "Check that it is running, and DEVLOOP_TEMPORAL_ADDRESS and DEVLOOP_TEMPORAL_TLS."
        return Setback(f"{self.server} can't be reached ({one_line(cause, 300)}). {fix}")


def _told(cause: BaseException | None, worker: str | None) -> str:
    match cause:
        case exceptions.TimeoutError(type=exceptions.TimeoutType.SCHEDULE_TO_START):
            return "No worker was free to take it. Add workers."
        case exceptions.TimeoutError(type=exceptions.TimeoutType.HEARTBEAT):
            return f"The worker {worker} fell silent: it was killed, ran out of memory or lost the network."
        case exceptions.TimeoutError():
            return f"The worker {worker} took too long."
        case exceptions.ApplicationError():
            return f"On the worker {worker}: {cause.message}"
    return f"It was ended in Temporal: {cause}"


@cache
def _runtime() -> Runtime:
    """Returns a quiet runtime.

    By default the SDK prints each retry to standard output, and reports on the machine to the server.
    """
    errors = LoggingConfig(TelemetryFilter("ERROR", "ERROR"), LogForwardingConfig(logging.getLogger("temporalio")))
    return Runtime(telemetry=TelemetryConfig(logging=errors), worker_heartbeat_interval=None)
