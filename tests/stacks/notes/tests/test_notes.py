import pytest


@pytest.mark.parametrize("title", ["a", "b"])
def test_data_starts_empty_and_outlasts_a_restart(api, title):
    assert api.post("/api/notes", params={"title": title}).status_code == 201
    assert api.get("/api/notes").json() == {"titles": [title], "reads": 1}
    assert api.get("/api/version").json() == "1"
    api.restart(env={"VERSION": "2"})
    assert api.get("/api/notes").json() == {"titles": [title], "reads": 2}
    assert api.get("/api/version").json() == "2"
    assert [api.delete("/api/notes").status_code, api.post("/api/gone").status_code] == [405, 404]
