"""A back end for the roles that need no shell: the prompt goes to a command, which prints the answer as JSON."""

import asyncio
import json
import os
from dataclasses import dataclass

from pydantic import ValidationError

from devloop.api import AnswerT, Ask, Backend, InvalidAnswer, ProviderError, Session, SessionSpec, Usage, hookimpl


@dataclass
class PipeSession:
    spec: SessionSpec

    async def ask(self, ask: Ask[AnswerT]) -> AnswerT:
        kind = ask.answers[0]
        prompt = f"{self.spec.system}\n\n{ask.prompt}\n\nAnswer with JSON alone: {json.dumps(kind.model_json_schema())}"
        for _ in range(ask.tries):
            said = await self._request(prompt)
            try:
                answer = kind.model_validate_json(said)
                if not (problems := await ask.problems(answer)):
                    return answer
            except ValidationError as error:
                problems = [str(error)]
            prompt = "\n\n".join([prompt, said, "Put this right:", *problems])
        raise InvalidAnswer(problems)

    async def close(self) -> None:
        pass

    async def _request(self, prompt: str) -> str:
        await self.spec.meter.admit()
        command, pipe = os.environ.get("HOUSE_RULES_COMMAND", "llm"), asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_shell(command, stdin=pipe, stdout=pipe)
        said = (await process.communicate(prompt.encode()))[0].decode()
        if process.returncode:
            raise ProviderError(f"`{command}` exited with {process.returncode}. Check HOUSE_RULES_COMMAND.")
        tokens = {"input_tokens": len(prompt) // 4, "output_tokens": len(said) // 4}
        await self.spec.meter.record(Usage(requests=1, estimated_requests=1, unpriced_requests=1, **tokens))
        return said


class Pipe:
    name = "pipe"

    async def open(self, spec: SessionSpec) -> Session:
        if spec.workspace:
            raise ProviderError(f"The back end pipe has no shell, which the {spec.call.role} needs.")
        return PipeSession(spec)


@hookimpl
def devloop_backends() -> list[Backend]:
    return [Pipe()]
