"""Pages are opened in real Chromium."""

import os

import pytest

from devloop.api import EnvironmentFault
from devloop.engine.rules.cases import case_failures
from tests.environments.releases import ADD, case, job, service

NOTES_PAGE = """
    <label>Title <input></label> <button>Add</button> <ul></ul> <img src="https://elsewhere.invalid/avatar.png">
    <script type="module">
      const show = async () => {
        const notes = await (await fetch("/notes")).json();
        document.querySelector("ul").replaceChildren(...notes.map((note) => note.title + " "), document.cookie);
      };
      document.querySelector("button").onclick = async () => {
        const body = JSON.stringify({ title: document.querySelector("input").value });
        await fetch("/notes", { method: "POST", body });
        setTimeout(show, 400);
      };
      fetch("/who-am-i");
      show();
    </script>
"""
BROKEN = {
    "undeclared": ('<script type="module">count = 1</script>', "ReferenceError: count is not defined"),
    "bare-import": ('<script type="module">import "util.js"</script>', 'Failed to resolve module specifier "util.js"'),
    "no-script": ('<script src="/gone.js"></script>', "missing file: /gone.js is answered with 404"),
    "page-for-style": ('<link rel="stylesheet" href="/index.html">', "/index.html is answered with a page"),
    "foreign-script": ('<script src="https://elsewhere.invalid/a.js"></script>', "is on another site"),
    "later": ('<script>fetch("/notes").then(() => nothing())</script>', "nothing is not defined"),
}


def shows(call, text):
    return {"call": call, "expect": {"status": 200, "text": text}}


@pytest.mark.extended
async def test_pages_are_used_and_photographed_and_a_broken_one_is_red(repository):
    site = repository(variables={"PATH": os.environ["PATH"]})
    files = {f"public/{name}.html": page for name, (page, _) in BROKEN.items()}
    files |= {"public/index.html": NOTES_PAGE, "public/disabled.html": "<label>Title <input disabled></label>"}
    fill = {"call": "FILL Title", "body": "milk"}
    listed = {"call": "GET /notes", "expect": {"status": 200, "json": [{"title": "a b/c"}, {"title": "milk"}]}}
    cases = [
        case("works", ADD, shows("OPEN /", "a b/c seen=yes"), fill, shows("CLICK Add", "a b/c milk"), listed),
        case("says-otherwise", shows("OPEN /", "milk") | {"within_s": 1}),
        case("disabled", "OPEN /disabled.html", fill),
        *(case(name, f"OPEN /{name}.html") for name in BROKEN),
    ]

    playback = await site.environments.play(site.store, job(await service(site.store, files=files), *cases))

    failures = {failure.case: failure.mismatch for failure in case_failures(cases, playback.cases)}
    expected = {"says-otherwise": 'to show "milk"', "disabled": "element is not enabled"}
    expected |= {name: words for name, (_, words) in BROKEN.items()}
    assert {name: words in failures.pop(name, "") for name, words in expected.items()} == dict.fromkeys(expected, True)
    assert failures == {}
    assert [(shot.case, shot.page) for shot in playback.screenshots][:3] == [
        ("works", "/"),
        ("says-otherwise", "/"),
        ("disabled", "/disabled.html"),
    ]
    assert all(shot.png.startswith(b"\x89PNG") for shot in playback.screenshots)


async def test_a_missing_browser_is_named_with_the_command_that_installs_it(repository):
    site = repository()

    with pytest.raises(EnvironmentFault, match="apt install chromium"):
        await site.environments.play(site.store, job(await service(site.store), case("opens", "OPEN /")))
