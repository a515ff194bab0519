"""The last version: the request, all three rounds, and what the second round took back."""


def ok(reply, status=200):
    assert reply.status_code == status, reply.text
    return reply.json()


def error(reply):
    assert reply.status_code >= 400, reply.text
    assert "error" in reply.json()
    return reply.status_code


def new_poll(api, question="Lunch?"):
    poll = ok(api("POST", "/polls", json={"question": question, "options": ["Sushi", "Pizza", "Tacos"]}), 201)
    return f"/polls/{poll['id']}"


def vote(api, poll, voter, option):
    return api("POST", f"{poll}/votes", json={"voter": voter, "option": option})


def tally(poll):
    return [option["votes"] for option in poll["options"]]


def test_a_poll_is_made_and_read_back_with_its_options_in_order(api):
    poll = ok(api("POST", "/polls", json={"question": "Lunch?", "options": ["Sushi", "Pizza"]}), 201)

    assert poll["question"] == "Lunch?"
    assert [(option["text"], option["votes"]) for option in poll["options"]] == [("Sushi", 0), ("Pizza", 0)]
    assert ok(api("GET", f"/polls/{poll['id']}")) == poll


def test_a_poll_needs_a_question_and_2_to_10_different_options(api):
    for options in (["A"], ["A", "A"], ["A", ""], list("ABCDEFGHIJK")):
        assert error(api("POST", "/polls", json={"question": "Lunch?", "options": options})) == 400, options
    assert error(api("POST", "/polls", json={"question": "", "options": ["A", "B"]})) == 400
    ok(api("POST", "/polls", json={"question": "Lunch?", "options": list("ABCDEFGHIJ")}), 201)


def test_polls_are_listed_newest_first(api):
    for question in ("Lunch?", "Dinner?", "Tea?"):
        new_poll(api, question)

    assert [poll["question"] for poll in ok(api("GET", "/polls"))] == ["Tea?", "Dinner?", "Lunch?"]


def test_an_unknown_poll_is_not_found(api):
    for reply in (api("GET", "/polls/999"), vote(api, "/polls/999", "ann", "Pizza"), api("POST", "/polls/999/close")):
        assert error(reply) == 404, reply.url


def test_a_first_vote_in_each_poll_answers_201_and_counts(api):
    lunch, dinner = new_poll(api), new_poll(api, "Dinner?")

    assert tally(ok(vote(api, lunch, "ann", "Pizza"), 201)) == [0, 1, 0]
    assert tally(ok(vote(api, lunch, "bob", "Pizza"), 201)) == [0, 2, 0]
    assert tally(ok(vote(api, dinner, "ann", "Sushi"), 201)) == [1, 0, 0]


def test_a_vote_needs_a_voter_and_one_of_the_options(api):
    poll = new_poll(api)

    assert error(vote(api, poll, "", "Pizza")) == 400
    assert error(vote(api, poll, "ann", "Soup")) == 400
    assert tally(ok(api("GET", poll))) == [0, 0, 0]


def test_round_1_a_poll_is_open_until_closed_and_can_be_closed_twice(api):
    poll = new_poll(api)
    new_poll(api, "Dinner?")

    assert [ok(api("POST", f"{poll}/close"))["closed"] for _ in range(2)] == [True, True]
    assert [each["closed"] for each in ok(api("GET", "/polls"))] == [False, True]


def test_round_1_a_closed_poll_takes_no_vote_new_or_changed(api):
    poll = new_poll(api)
    ok(vote(api, poll, "ann", "Pizza"), 201)
    ok(api("POST", f"{poll}/close"))

    assert [error(vote(api, poll, voter, "Sushi")) for voter in ("bob", "ann")] == [403, 403]
    assert tally(ok(api("GET", poll))) == [0, 1, 0]


def test_round_2_voting_again_moves_the_vote_whatever_the_names_case(api):
    poll = new_poll(api)
    ok(vote(api, poll, "ann", "Pizza"), 201)

    assert tally(ok(vote(api, poll, "ann", "Sushi"))) == [1, 0, 0]
    assert tally(ok(vote(api, poll, "Ann", "Tacos"))) == [0, 0, 1]


def test_round_2_the_same_option_again_is_still_one_vote(api):
    poll = new_poll(api)
    ok(vote(api, poll, "ann", "Pizza"), 201)

    assert tally(ok(vote(api, poll, "ann", "Pizza"))) == [0, 1, 0]


def test_round_2_a_change_to_no_option_of_the_poll_is_refused(api):
    poll = new_poll(api)
    ok(vote(api, poll, "ann", "Pizza"), 201)

    assert error(vote(api, poll, "ann", "Soup")) == 400
    assert tally(ok(api("GET", poll))) == [0, 1, 0]


def test_round_3_the_winner_shows_only_once_the_poll_is_closed(api):
    poll = new_poll(api)
    for voter, option in (("ann", "Sushi"), ("bob", "Tacos"), ("cy", "Tacos")):
        assert ok(vote(api, poll, voter, option), 201)["winners"] is None

    assert ok(api("POST", f"{poll}/close"))["winners"] == ["Tacos"]
    assert ok(api("GET", "/polls"))[0]["winners"] == ["Tacos"]


def test_round_3_a_tie_has_several_winners_and_no_votes_none(api):
    tied, ignored = new_poll(api), new_poll(api, "Dinner?")
    ok(vote(api, tied, "ann", "Pizza"), 201)
    ok(vote(api, tied, "bob", "Sushi"), 201)

    assert ok(api("POST", f"{tied}/close"))["winners"] == ["Sushi", "Pizza"]
    assert ok(api("POST", f"{ignored}/close"))["winners"] == []


def test_polls_voters_and_closings_survive_a_crash(api):
    lunch, dinner = new_poll(api), new_poll(api, "Dinner?")
    ok(vote(api, lunch, "ann", "Pizza"), 201)
    ok(api("POST", f"{dinner}/close"))

    api.crash_and_restart()

    assert tally(ok(vote(api, lunch, "ann", "Sushi"))) == [1, 0, 0]
    assert ok(api("GET", dinner))["closed"] is True
