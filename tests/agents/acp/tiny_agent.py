"""A whole ACP agent, on the standard library: a model behind Chat Completions, a shell, and the client's MCP tools."""

import json
import os
import queue
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from pathlib import Path

QUIRK = os.environ.get("QUIRK")
OWN_TOOLS = ["shell", "write_file"]
permissions, cancelled, sessions = queue.Queue(), threading.Event(), []


def send(**message):
    os.write(1, json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def post(url, body, authorization):
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    request = urllib.request.Request(url, json.dumps(body).encode(), {**headers, "Authorization": authorization})
    with urllib.request.urlopen(request) as response:
        return json.load(response)


class Session:
    def __init__(self, params):
        self.id = str(len(sessions))
        (self.server,) = params["mcpServers"]
        self.messages = []
        self.tools = [*OWN_TOOLS, *(tool["name"] for tool in self.mcp("tools/list")["tools"])]

    def mcp(self, method, **params):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return post(self.server["url"], body, self.server["headers"][0]["value"])["result"]

    def tell(self, kind, **update):
        send(method="session/update", params={"sessionId": self.id, "update": {"sessionUpdate": kind, **update}})

    def turn(self, prompt):
        self.messages.append({"role": "user", "content": prompt})
        while QUIRK != "idle" and (QUIRK == "hasty" or not cancelled.is_set()):
            tools = [{"type": "function", "function": {"name": name}} for name in self.tools]
            body = {"model": "the-agents-own-choice", "messages": self.messages, "tools": tools}
            url, key = f"{os.environ['OPENAI_BASE_URL']}/chat/completions", os.environ["OPENAI_API_KEY"]
            self.messages.append(said := post(url, body, f"Bearer {key}")["choices"][0]["message"])
            self.tell("agent_message_chunk", content={"type": "text", "text": said["content"] or ""})
            if not said.get("tool_calls"):
                break
            for call in said["tool_calls"]:
                result = self.use(call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
                self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    def use(self, call_id, name, given):
        self.tell("tool_call", toolCallId=call_id, title=name, rawInput=given, status="in_progress")
        if name == "write_file":
            return str(Path("/work", given["path"]).write_text(given["content"]))
        if name != "shell":
            return self.mcp("tools/call", name=name, arguments=given)["content"][0]["text"]
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("reject_once", "allow_once")]
        asked = {"sessionId": self.id, "toolCall": {"toolCallId": call_id}, "options": options}
        send(id="may-i", method="session/request_permission", params=asked)
        if permissions.get().get("optionId") != "allow_once":
            return "Not allowed."
        done = subprocess.run(["bash", "-c", given["command"]], capture_output=True, text=True, input="")
        return done.stdout + done.stderr


def serve(request_id, method, params):
    if method == "initialize":
        abilities = {"mcpCapabilities": {"http": QUIRK != "no-mcp"}}
        return send(id=request_id, result={"protocolVersion": 1, "agentCapabilities": abilities})
    if method == "session/new":
        sessions.append(Session(params))
        return send(id=request_id, result={"sessionId": sessions[-1].id})
    try:
        sessions[int(params["sessionId"])].turn(params["prompt"][0]["text"])
    except urllib.error.HTTPError as error:
        if QUIRK != "hides-errors":
            return send(id=request_id, error={"code": -32603, "message": error.read().decode()})
    return send(id=request_id, result={"stopReason": "end_turn"})


def main():
    if QUIRK == "broken":
        sys.exit("Cannot find module 'left-pad'")
    print("A banner that is not JSON", flush=True)
    for message in map(json.loads, sys.stdin):
        if message.get("method") == "session/cancel":
            cancelled.set()
        elif "method" not in message:
            permissions.put(message.get("result", {}).get("outcome")) if message["id"] else None
        elif "id" in message and QUIRK != "mute":
            cancelled.clear()
            threading.Thread(target=serve, args=(message["id"], message["method"], message["params"])).start()
    os._exit(0)


if __name__ == "__main__":
    main()
