from datetime import UTC, date, datetime, timedelta

from served import Refusal, is_integer, is_text, route, serve

FIELDS = ("title", "start", "end", "attendees")


def need(condition, status=400, code="invalid"):
    if not condition:
        raise Refusal(status, {"error": {"code": code, "message": code.replace("_", " ")}})


def parsed(parse, text):
    try:
        return parse(text)
    except (ValueError, TypeError):
        need(False)


def table(request, name):
    return request.state.setdefault(name, {})


def find(request, name, key):
    need(key in table(request, name), 404, "not_found")
    return table(request, name)[key]


def insert(request, name, row):
    request.state["last_id"] = row["id"] = request.state.get("last_id", 0) + 1
    table(request, name)[str(row["id"])] = row
    return row


def confirmed(request, room):
    bookings = table(request, "bookings").values()
    return [each for each in bookings if each["room_id"] == room["id"] and each["status"] == "confirmed"]


def settle(request, booking):
    booking |= {field: request.body[field] for field in FIELDS if field in request.body}
    start, end = (parsed(datetime.fromisoformat, booking.get(field)) for field in ("start", "end"))
    need(is_text(booking.get("title"), 100) and is_integer(booking["attendees"], 1))
    need(start.tzinfo and end.tzinfo and timedelta() < end - start <= timedelta(hours=8))
    booking["start"], booking["end"] = (f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for time in (start, end))
    room = find(request, "rooms", str(booking["room_id"]))
    need(booking["attendees"] <= room["capacity"], 422, "too_many_attendees")
    for other in confirmed(request, room):
        need(other is booking or other["end"] <= booking["start"] or booking["end"] <= other["start"], 409, "overlap")
    return booking


@route("POST /rooms")
def add_room(request):
    name, capacity = request.body.get("name"), request.body.get("capacity")
    need(is_text(name) and is_text(name := name.strip(), 40) and is_integer(capacity, 1, 100))
    need(all(room["name"].lower() != name.lower() for room in table(request, "rooms").values()), 409, "name_taken")
    return 201, insert(request, "rooms", {"name": name, "capacity": capacity})


@route("GET /rooms")
def list_rooms(request):
    least = parsed(int, request.query.get("min_capacity", 0))
    rooms = [room for room in table(request, "rooms").values() if room["capacity"] >= least]
    return 200, {"items": sorted(rooms, key=lambda room: room["name"].lower())}


@route("GET /rooms/{id}")
def read_room(request, key):
    return 200, find(request, "rooms", key)


@route("DELETE /rooms/{id}")
def delete_room(request, key):
    need(not confirmed(request, find(request, "rooms", key)), 409, "room_in_use")
    del table(request, "rooms")[key]
    return 204, None


@route("POST /rooms/{id}/bookings")
def add_booking(request, key):
    booking = {"room_id": find(request, "rooms", key)["id"], "attendees": 1, "status": "confirmed"}
    return 201, insert(request, "bookings", settle(request, booking))


@route("GET /rooms/{id}/bookings")
def list_bookings(request, key):
    bookings = sorted(confirmed(request, find(request, "rooms", key)), key=lambda each: each["start"])
    limit, offset = parsed(int, request.query.get("limit", 20)), parsed(int, request.query.get("offset", 0))
    need(1 <= limit <= 100 and offset >= 0)
    if "date" in request.query:
        day = parsed(date.fromisoformat, request.query["date"])
        bookings = [each for each in bookings if each["start"][:10] <= str(day) and each["end"] > f"{day}T00:00:00Z"]
    return 200, {"items": bookings[offset : offset + limit], "total": len(bookings)}


@route("GET /bookings/{id}")
def read_booking(request, key):
    return 200, find(request, "bookings", key)


@route("PATCH /bookings/{id}")
def change_booking(request, key):
    return 200, settle(request, find(request, "bookings", key))


@route("POST /bookings/{id}/cancel")
def cancel_booking(request, key):
    find(request, "bookings", key)["status"] = "cancelled"
    return read_booking(request, key)


serve()
