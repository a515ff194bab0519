"""Limits what an agent's request may ask of the provider."""

import json
import re

from devloop.agents.models.mending import Json, as_object
from devloop.agents.models.replies import CHAT, RESPONSES, Api
from devloop.agents.models.usage import tokens_in

# Other tools run at the provider, where they would reach the web and be billed apart from tokens.
_AGENTS_OWN_TOOL = re.compile(r"custom|function|namespace|local_shell|apply_patch|(bash|text_editor)_\d+")
_AT_THE_PROVIDER = ("mcp_servers", "container", "web_search_options", "plugins", "background", "store")
_ADDRESS_FIELDS = ("image_url", "file_url", "audio_url", "video_url", "file_data")
_ADDRESS = re.compile(r"(?i)\s*(?!data:)[a-z][a-z0-9+.-]*:")
_NOT_FETCHED = "[A file that was given by its URL is left out: there is no network.]"
_REASONING = "reasoning.encrypted_content"


def confined(api: Api, body: Json, model: str, *, takes_store: bool) -> Json:
    """Gives the request as it is sent on: to the operator's model, asking for its usage and for nothing but a reply."""
    sent = {name: value for name, value in body.items() if name not in _AT_THE_PROVIDER} | {"model": model}
    if isinstance(tools := sent.pop("tools", None), list):
        own = [tool for tool in tools if _AGENTS_OWN_TOOL.fullmatch(str(as_object(tool).get("type") or "custom"))]
        sent |= {"tools": own} if own else {}
    sent |= {name: _without_addresses(api, sent[name]) for name in ("system", "messages", "input") if name in sent}
    if api is CHAT and sent.get("stream"):
        sent["stream_options"] = as_object(sent.get("stream_options")) | {"include_usage": True}
    if api is RESPONSES or takes_store:
        sent["store"] = False
    if api is RESPONSES and sent.get("reasoning"):  # it is not stored, so the agent has to carry it
        included = sent["include"] if isinstance(sent.get("include"), list) else []
        sent["include"] = included if _REASONING in included else [*included, _REASONING]
    return sent


def estimated_tokens(body: Json) -> int:
    return tokens_in(json.dumps(body, ensure_ascii=False))


def _without_addresses(api: Api, value: object) -> object:
    """Leaves out what the provider would fetch, since a URL could carry a project's code out of the sandbox."""
    if isinstance(value, list):
        return [_without_addresses(api, inner) for inner in value]
    if not isinstance(value, dict) or value.get("type") == "tool_use":
        return value
    given = [holder.get(name) for holder in (value, as_object(value.get("file"))) for name in _ADDRESS_FIELDS]
    urls = [as_object(each).get("url", each) for each in given]
    if as_object(value.get("source")).get("type") == "url" or any(_ADDRESS.match(str(url)) for url in urls):
        return {"type": "input_text" if api is RESPONSES else "text", "text": _NOT_FETCHED}
    return {name: _without_addresses(api, inner) for name, inner in value.items()}
