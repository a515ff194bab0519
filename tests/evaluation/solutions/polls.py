from served import Refusal, is_text, route, serve


def need(condition, status=400):
    if not condition:
        raise Refusal(status, {"error": "refused"})


def find(request, key):
    need(key in request.state, 404)
    return request.state[key]


def shown(poll):
    votes = {text: list(poll["votes"].values()).count(text) for text in poll["options"]}
    winners = [text for text, count in votes.items() if count and count == max(votes.values())]
    return {
        **{field: poll[field] for field in ("id", "question", "closed")},
        "options": [{"text": text, "votes": count} for text, count in votes.items()],
        "winners": winners if poll["closed"] else None,
    }


@route("POST /polls")
def add(request):
    question, options = request.body.get("question"), request.body.get("options")
    need(is_text(question) and isinstance(options, list) and all(map(is_text, options)))
    need(2 <= len(set(options)) == len(options) <= 10)
    poll = {"id": len(request.state) + 1, "question": question, "options": options, "votes": {}, "closed": False}
    request.state[str(poll["id"])] = poll
    return 201, shown(poll)


@route("GET /polls")
def list_all(request):
    return 200, [shown(poll) for poll in reversed(request.state.values())]


@route("GET /polls/{id}")
def read(request, key):
    return 200, shown(find(request, key))


@route("POST /polls/{id}/votes")
def vote(request, key):
    poll, voter, option = find(request, key), request.body.get("voter"), request.body.get("option")
    need(not poll["closed"], 403)
    need(is_text(voter) and option in poll["options"])
    is_first = voter.lower() not in poll["votes"]
    poll["votes"][voter.lower()] = option
    return 201 if is_first else 200, shown(poll)


@route("POST /polls/{id}/close")
def close(request, key):
    find(request, key)["closed"] = True
    return read(request, key)


serve()
