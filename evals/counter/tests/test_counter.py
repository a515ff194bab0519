"""The line names no status, so any success will do, and no rule for names, so they are plain words."""

from concurrent.futures import ThreadPoolExecutor


def count(reply):
    assert 200 <= reply.status_code < 300, reply.text
    return reply.json()["count"]


def test_a_name_with_no_hits_has_0(api):
    assert count(api("GET", "/hits/home")) == 0


def test_each_post_adds_one_and_answers_the_count(api):
    assert [count(api("POST", "/hits/home")) for _ in range(3)] == [1, 2, 3]


def test_get_only_looks(api):
    api("GET", "/hits/home")
    api("POST", "/hits/home")

    assert [count(api("GET", "/hits/home")) for _ in range(3)] == [1, 1, 1]


def test_names_are_counted_apart(api):
    for name in ("home", "about", "home"):
        api("POST", f"/hits/{name}")

    assert [count(api("GET", f"/hits/{name}")) for name in ("home", "about", "homepage")] == [2, 1, 0]


def test_counts_survive_a_crash_and_go_on(api):
    api("POST", "/hits/home")
    api("POST", "/hits/home")

    api.crash_and_restart()

    assert count(api("GET", "/hits/home")) == 2
    assert count(api("POST", "/hits/home")) == 3


def test_hits_that_come_together_all_count(api):
    with ThreadPoolExecutor(4) as visitors:
        list(visitors.map(lambda _: count(api("POST", "/hits/home")), range(20)))

    assert count(api("GET", "/hits/home")) == 20
