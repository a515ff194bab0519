from served import route, serve


@route("POST /hits/{name}")
def hit(request, name):
    request.state[name] = request.state.get(name, 0) + 1
    return look(request, name)


@route("GET /hits/{name}")
def look(request, name):
    return 200, {"count": request.state.get(name, 0)}


serve()
