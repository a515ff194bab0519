"""Each bad request has one fault only, because the requirement gives errors no order."""

from concurrent.futures import ThreadPoolExecutor


def ok(reply, status=200):
    assert reply.status_code == status, reply.text
    return reply.json()


def error(reply):
    assert reply.status_code >= 400, reply.text
    assert reply.json()["error"]["message"]
    return reply.status_code, reply.json()["error"]["code"]


def at(time, day=4):
    return f"2031-03-{day:02}T{time}:00Z"


def new_room(api, name="Fjord", capacity=8):
    return ok(api("POST", "/rooms", json={"name": name, "capacity": capacity}), 201)["id"]


def book(api, room, start="09:00", end="10:00", /, **fields):
    return api(
        "POST", f"/rooms/{room}/bookings", json={"title": "Planning", "start": at(start), "end": at(end)} | fields
    )


def titles(api, room, **query):
    page = ok(api("GET", f"/rooms/{room}/bookings", params=query))
    return [booking["title"] for booking in page["items"]], page["total"]


def test_a_room_is_made_and_read_back_without_spaces_around_its_name(api):
    room = ok(api("POST", "/rooms", json={"name": "  Fjord ", "capacity": 8}), 201)

    assert type(room["id"]) is int
    assert (room["name"], room["capacity"]) == ("Fjord", 8)
    assert ok(api("GET", f"/rooms/{room['id']}")) == room


def test_a_rooms_fields_are_checked_at_their_limits(api):
    names = [{"name": name, "capacity": 8} for name in ("", "   ", "x" * 41, 7)]
    capacities = [{"name": "Fjord", "capacity": capacity} for capacity in (0, 101, 2.5, True, "8")]

    for body in (*names, *capacities, {"name": "Fjord"}, {"capacity": 8}):
        assert error(api("POST", "/rooms", json=body)) == (400, "invalid"), body
    assert new_room(api, f" {'x' * 40} ", 100) != new_room(api, "y", 1)


def test_a_body_that_is_no_json_object_is_invalid(api):
    for body in ("{", "[]", '"Fjord"'):
        reply = api("POST", "/rooms", data=body, headers={"Content-Type": "application/json"})
        assert error(reply) == (400, "invalid"), body


def test_a_name_is_taken_whatever_its_case(api):
    new_room(api, "Fjord")

    assert error(api("POST", "/rooms", json={"name": " FJORD", "capacity": 2})) == (409, "name_taken")


def test_rooms_are_sorted_by_name_and_filtered_by_capacity(api):
    for name, capacity in (("Cove", 4), ("atrium", 12), ("Birch", 10)):
        new_room(api, name, capacity)

    assert [room["name"] for room in ok(api("GET", "/rooms"))["items"]] == ["atrium", "Birch", "Cove"]
    assert [room["name"] for room in ok(api("GET", "/rooms?min_capacity=10"))["items"]] == ["atrium", "Birch"]


def test_an_unknown_id_is_not_found(api):
    calls = ["GET /rooms/999", "DELETE /rooms/999", "GET /rooms/999/bookings", "GET /bookings/999"]

    for call in (*calls, "POST /bookings/999/cancel"):
        assert error(api(*call.split())) == (404, "not_found"), call
    assert error(book(api, 999)) == (404, "not_found")
    assert error(api("PATCH", "/bookings/999", json={"title": "Retro"})) == (404, "not_found")


def test_a_room_can_be_deleted_only_without_a_confirmed_booking(api):
    room = new_room(api)
    past = ok(book(api, room, start="2001-03-04T09:00:00Z", end="2001-03-04T10:00:00Z"), 201)

    assert error(api("DELETE", f"/rooms/{room}")) == (409, "room_in_use")
    ok(api("POST", f"/bookings/{past['id']}/cancel"))
    assert api("DELETE", f"/rooms/{room}").status_code == 204
    assert error(api("GET", f"/rooms/{room}")) == (404, "not_found")


def test_a_booking_is_made_and_read_back(api):
    room = new_room(api)

    booking = ok(book(api, room), 201)

    wanted = {"title": "Planning", "start": at("09:00"), "end": at("10:00"), "attendees": 1, "status": "confirmed"}
    assert booking.items() >= {**wanted, "room_id": room}.items()
    assert ok(api("GET", f"/bookings/{booking['id']}")) == booking


def test_times_with_an_offset_come_back_in_utc_and_overlap_as_such(api):
    room = new_room(api)

    booking = ok(book(api, room, start="2031-03-04T11:00:00+02:00", end="2031-03-04T05:00:00-05:00"), 201)

    assert (booking["start"], booking["end"]) == (at("09:00"), at("10:00"))
    assert error(book(api, room, "09:30", "09:45")) == (409, "overlap")


def test_a_bookings_fields_are_checked_at_their_limits(api):
    room = new_room(api)
    times = [
        {"start": "2031-03-04T09:00:00"},
        {"start": "soon"},
        *({"end": at(t)} for t in ("09:00", "08:00", "17:01")),
    ]

    for fields in (*times, {"title": ""}, {"title": "x" * 101}, {"attendees": 0}, {"attendees": "2"}):
        assert error(book(api, room, **fields)) == (400, "invalid"), fields
    ok(book(api, room, "09:00", "17:00", title="x" * 100), 201)


def test_attendees_must_fit_the_room(api):
    room = new_room(api, capacity=8)

    assert error(book(api, room, attendees=9)) == (422, "too_many_attendees")
    assert ok(book(api, room, attendees=8), 201)["attendees"] == 8


def test_any_overlap_in_one_room_is_refused(api):
    room = new_room(api)
    ok(book(api, room, "09:00", "10:00"), 201)

    for times in (("08:30", "09:01"), ("09:59", "11:00"), ("09:15", "09:45"), ("08:00", "11:00"), ("09:00", "10:00")):
        assert error(book(api, room, *times)) == (409, "overlap"), times


def test_bookings_may_touch_and_other_rooms_are_free(api):
    room = new_room(api)
    ok(book(api, room, "09:00", "10:00"), 201)

    ok(book(api, room, "10:00", "11:00"), 201)
    ok(book(api, room, "08:00", "09:00"), 201)
    ok(book(api, new_room(api, "Cove"), "09:00", "10:00"), 201)


def test_of_bookings_asked_for_at_once_one_wins(api):
    room = new_room(api)

    with ThreadPoolExecutor(5) as people:
        statuses = sorted(people.map(lambda _: book(api, room).status_code, range(5)))

    assert statuses == [201, 409, 409, 409, 409]


def test_a_patch_keeps_the_other_fields_and_does_not_overlap_itself(api):
    booking = ok(book(api, new_room(api), attendees=3), 201)

    patched = ok(api("PATCH", f"/bookings/{booking['id']}", json={"end": at("10:30")}))

    wanted = {"title": "Planning", "start": at("09:00"), "end": at("10:30"), "attendees": 3}
    assert patched.items() >= wanted.items()
    assert ok(api("GET", f"/bookings/{booking['id']}")) == patched


def test_a_patch_that_breaks_a_rule_changes_nothing(api):
    room = new_room(api)
    booking = ok(book(api, room), 201)
    ok(book(api, room, "11:00", "12:00"), 201)
    path = f"/bookings/{booking['id']}"

    assert error(api("PATCH", path, json={"title": "Retro", "end": at("11:30")})) == (409, "overlap")
    assert error(api("PATCH", path, json={"title": "Retro", "start": at("10:30")})) == (400, "invalid")
    assert error(api("PATCH", path, json={"title": "Retro", "attendees": 9})) == (422, "too_many_attendees")
    assert ok(api("GET", path)) == booking


def test_cancelling_frees_the_time_and_can_be_repeated(api):
    room = new_room(api)
    path = f"/bookings/{ok(book(api, room, title='Old'), 201)['id']}"

    cancelled = ok(api("POST", f"{path}/cancel"))

    assert cancelled["status"] == "cancelled"
    assert ok(api("POST", f"{path}/cancel")) == cancelled == ok(api("GET", path))
    ok(book(api, room, title="New"), 201)
    assert titles(api, room) == (["New"], 1)


def test_a_day_has_the_bookings_that_take_up_time_in_it(api):
    room = new_room(api)
    ok(book(api, room, title="Late", start=at("23:00", 4), end=at("00:00", 5)), 201)
    ok(book(api, room, title="Night", start=at("23:00", 3), end=at("01:00", 4)), 201)

    assert titles(api, room, date="2031-03-03") == (["Night"], 1)
    assert titles(api, room, date="2031-03-04") == (["Night", "Late"], 2)
    assert titles(api, room, date="2031-03-05") == ([], 0)


def test_bookings_come_in_pages_earliest_first(api):
    room = new_room(api)
    for hour in reversed(range(22)):
        ok(book(api, room, f"{hour:02}:00", f"{hour:02}:30", title=f"At {hour}"), 201)

    assert titles(api, room) == ([f"At {hour}" for hour in range(20)], 22)
    assert titles(api, room, limit=2, offset=9) == (["At 9", "At 10"], 22)
    assert titles(api, room, offset=22) == ([], 22)


def test_bad_query_parameters_are_invalid(api):
    bookings = f"/rooms/{new_room(api)}/bookings"

    for query in ("limit=0", "limit=101", "limit=many", "offset=-1", "date=2031-02-30"):
        assert error(api("GET", f"{bookings}?{query}")) == (400, "invalid"), query
    assert error(api("GET", "/rooms?min_capacity=big")) == (400, "invalid")


def test_what_was_confirmed_survives_a_crash(api):
    room = new_room(api)
    booking = ok(book(api, room), 201)

    api.crash_and_restart()

    assert ok(api("GET", f"/bookings/{booking['id']}")) == booking
    assert error(book(api, room)) == (409, "overlap")
    assert new_room(api, "Cove") != room
