"""The rule for Node, from a repository's files to its candidate environments."""

import json

import pytest

from devloop.api import EnvironmentFault, Machine, Omitted
from devloop_plugins.recipes.node.rule import NodeRule

TAP = " | tee $JUNIT_XML"
XUNIT = "--exit -R xunit -O output=$JUNIT_XML"
VITEST = "--coverage.enabled=false --reporter=default --reporter=junit --outputFile.junit=$JUNIT_XML"
JEST = "devloop-jest ${TEST_FILES:+--runTestsByPath}"
REPORTERS = (
    "--test-reporter=spec --test-reporter-destination=stdout "
    "--test-reporter=junit --test-reporter-destination=$JUNIT_XML"
)
NODE = f"--test --test-timeout=100000 {REPORTERS}"


class Files(dict):
    paths = property(list)

    async def read(self, path):
        if (content := self.get(path)) is None:
            return None
        return (content if isinstance(content, str) else json.dumps(content)).encode()


def package(test="mocha", *, root="", scripts=None, source="", **manifest):
    manifest["scripts"] = {"test": test, **(scripts or {})} if test else scripts
    return {f"{root}package.json": manifest, f"{root}test/a.js": source}


async def propose(files, node="22.1.0"):
    return await NodeRule().propose(Files(files), Machine(pythons=[], node=node))


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("vitest", f"vitest run $TEST_FILES {VITEST}"),
        ("vitest run src --coverage --reporter dot -c a.ts", f"vitest run ${{TEST_FILES:-src}} -c a.ts {VITEST}"),
        ("jest --coverage --bail --config c.js", f"{JEST} $TEST_FILES --config c.js"),
        (
            "node --experimental-vm-modules node_modules/jest/bin/jest.js unit",
            f"NODE_OPTIONS=--experimental-vm-modules {JEST} ${{TEST_FILES:-unit}}",
        ),
        ("cross-env TZ=UTC c8 -r lcov npx mocha -R spec --bail", f"TZ=UTC mocha {XUNIT} $TEST_FILES"),
        (
            "export A='b c'; yarn mocha -r esm --recursive t",
            f"A='b c' mocha -r esm --recursive {XUNIT} ${{TEST_FILES:-t}}",
        ),
        ("istanbul cover ./node_modules/.bin/_mocha -- -t 9", f"mocha -t 9 {XUNIT} $TEST_FILES"),
        ("mocha test/*.{js,ts}", f"mocha {XUNIT} ${{TEST_FILES:-'test/*.{{js,ts}}'}}"),
        ("nyc tape 'test/**/*.js' | tap-spec", "tape -r $TOOLS/bin/tape-guard.cjs ${TEST_FILES:-'test/**/*.js'}" + TAP),
        ("tap --100 -Rterse test/*.js", "tap --no-coverage --reporter=tap ${TEST_FILES:-test/*.js}" + TAP),
        ("xo && ava --verbose", r"ava --tap $TEST_FILES | sed -E 's/(^#| -) .* › /\1 /'" + TAP),
        ("node --import tsx --test test/*.ts", f"node --import tsx {NODE} ${{TEST_FILES:-test/*.ts}}"),
        ("A=1 npm run --silent unit -- -g x", f"A=1 mocha -u tdd -g x {XUNIT} $TEST_FILES"),
        ("run-s 'un*'", f"mocha -u tdd {XUNIT} $TEST_FILES"),
        ("npm test && pnpm unit", f"mocha -u tdd {XUNIT} $TEST_FILES"),
        ("eslint . && uvu test && npm audit", "uvu test"),
        ("cd test && mocha", "npm run test"),
        ("mocha $npm_package_config_files", "npm run test"),
        ("borp -C --lines 100 test/*.js", f"node {NODE} ${{TEST_FILES:-test/*.js}}"),
        ("npx own-runner --no-git", "own-runner --no-git"),
        ("node test/a.js", "node test/a.js"),
    ],
)
async def test_the_runner_is_called_as_the_script_calls_it(script, command):
    files = package(script, scripts={"unit": "mocha -u tdd"}, devDependencies={"tap": "^16.0.0"})
    assert (await propose(files))[0].test == command


@pytest.mark.parametrize(
    ("files", "node", "command"),
    [
        (package("node test", source="require('tape')"), "22.1.0", "node -r $TOOLS/bin/tape-guard.cjs test" + TAP),
        (package("node test/a.js", source="import 'node:test'"), "22.1.0", f"node {REPORTERS} test/a.js"),
        (package(None, source="import 'node:test'"), "22.1.0", f"node {NODE} $TEST_FILES"),
        (package(None, devDependencies={"vitest": "3"}), "22.1.0", f"vitest run $TEST_FILES {VITEST}"),
        (package(mocha={"bail": True}), "22.1.0", f"mocha --no-bail {XUNIT} $TEST_FILES"),
        (package("jest") | {"jest.config.js": "{bail: 1}"}, "22.1.0", f"{JEST} $TEST_FILES --bail=0"),
        (package("vitest") | {"vite.config.ts": "{bail: 1}"}, "22.1.0", f"vitest run $TEST_FILES --bail=0 {VITEST}"),
        (package(devDependencies={"mocha": "~3.5"}), "22.1.0", "mocha -R xunit -O output=$JUNIT_XML $TEST_FILES"),
        (
            package("node --test 't/**/*.js'"),
            "20.1.0",
            f"node --test {REPORTERS} ${{TEST_FILES:-$(shopt -s globstar nullglob; echo t/**/*.js)}}",
        ),
    ],
)
async def test_the_command_suits_the_imports_and_the_versions(files, node, command):
    assert (await propose(files, node))[0].test == command


async def test_the_other_steps_become_the_build_and_the_checks():
    scripts = {
        "pretest": "npm run lint && node gen.js",
        "lint": "eslint .",
        "postlint": "eclint $(git ls-files)",
        "posttest": "npx npm audit && nyc report",
    }
    files = package("mocha unit && mocha slow && tsd", scripts=scripts, devDependencies={"typescript": "5"})
    first = (await propose({**files, "tsconfig.json": "{}"}))[0]
    assert (first.build, first.checks) == ("node gen.js", ["eslint .", "tsd", "tsc --noEmit"])


async def test_a_second_runner_has_a_report_of_its_own():
    found = await propose(package("mocha unit && jest"))
    first, second = found[0], found[-1]
    assert (second.name, second.install, "jest-junit" in first.install) == ("node-2", "", True)
    assert [each.test.split()[:2] for each in (first, second)] == [
        ["TEST_FILES=;", "mocha"],
        ["TEST_FILES=;", "devloop-jest"],
    ]


@pytest.mark.parametrize(
    ("test", "scripts", "omitted"),
    [
        ("mocha && playwright test", {}, ["playwright"]),
        ("mocha", {"test:integration": "mocha slow", "test:watch": "mocha -w"}, ["test:integration"]),
        ("mocha && npm run test:integration", {"test:integration": "mocha slow"}, []),
    ],
)
async def test_tests_that_are_not_run_are_named(test, scripts, omitted):
    found = await propose(package(test, scripts=scripts))
    assert [each.name for each in found if isinstance(each, Omitted)] == omitted


@pytest.mark.parametrize(("source", "may_go_without"), [("", True), ("require('../dist')", False)])
async def test_a_build_that_fails_is_never_left_out_if_tests_import_its_output(source, may_go_without):
    found = await propose(package("tsc && mocha", source=source))
    assert [each.checks for each in found if not each.build] == [["tsc"]] * may_go_without


@pytest.mark.parametrize(
    ("source", "manifest", "is_built"),
    [
        ("import '../src/a.js'", {"main": "dist/a.js"}, False),
        ("import '../dist/a.js'", {}, True),
        ("require('../lib')", {}, True),
        ("require('..')", {"main": "./dist/a.js"}, True),
        ("require('../')", {"main": "src/a.js"}, False),
        ("import a from 'it'", {"name": "it", "exports": {".": {"import": "./esm/a.js"}}}, True),
    ],
)
async def test_there_is_a_build_if_tests_import_its_output(source, manifest, is_built):
    files = package(source=source, scripts={"build": "tsc"}, **manifest)
    found = await propose({**files, "src/a.ts": "", "dist/a.js": "committed, and so stale after any change"})
    assert (found[0].build, found[-1].build) == ("npm run build" * is_built, "npm run build")


@pytest.mark.parametrize(
    ("pin", "files", "install"),
    [
        (None, {}, "npm install"),
        ("npm@10.0.0", {"package-lock.json": "", "yarn.lock": ""}, "npm ci"),
        ("pnpm@9.1.0+sha512.ab", {}, "pnpm@9.1.0 && pnpm install"),
        (None, {"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm@8 && pnpm install"),
        (None, {"yarn.lock": "# v1"}, "yarn@1 && yarn install --frozen-lockfile"),
        ("yarn@4.5.0", {".yarnrc.yml": "nodeLinker: node-modules"}, "@yarnpkg/cli-dist@4.5.0 && yarn install"),
        (
            None,
            {"yarn.lock": "__metadata:\r\n  version: 6"},
            "@yarnpkg/cli-dist@3 && env YARN_NODE_LINKER=node-modules yarn install",
        ),
        ("pnpm@$(reboot)", {}, "npm install"),
    ],
)
async def test_the_package_manager_is_the_pinned_one_or_the_locks(pin, files, install):
    first = (await propose({**package(packageManager=pin), **files}))[0]
    assert first.install.removeprefix("npm install --prefix $TOOLS ") == install


async def test_a_reporter_is_kept_out_of_the_tree():
    assert (await propose(package("jest")))[0].install == "npm install --prefix $TOOLS jest-junit@16 && npm install"


async def test_the_fallback_installs_only_what_tests_sources_and_settings_name():
    declared = ["mocha", "chai", "@a/b", "ts-node", "@types/x", "should", "eslint", "eslint-plugin-jest", "from-git"]
    files = package(
        source="require('chai/register')",
        scripts={"lint": "eslint .", "prepare": "from-git"},
        devDependencies=dict.fromkeys(declared, "*"),
    )
    files |= {"lib/a.js": "import '@a/b'", ".mocharc.yml": "require: should", "eslint.config.js": "import 'eslint'"}
    exact, narrow, lenient = await propose(files)
    assert narrow.install == (
        "npm pkg delete devDependencies[{eslint,eslint-plugin-jest,from-git}] scripts.prepare"
        " && npm install --legacy-peer-deps"
    )
    assert (exact.checks, narrow.checks) == (["eslint ."], [])
    assert "--ignore-scripts" in lenient.install


@pytest.mark.parametrize(
    ("paths", "tests", "code"),
    [
        (["src/a.test.ts"], ["src/b.spec.tsx", "test/data.json"], ["src/a.ts"]),
        (["spec/a.js"], ["spec/b.js", "src/a.test.js"], ["src/spec/a.js"]),
        (["test.mjs"], ["test.mjs"], ["index.mjs"]),
        (["src/a.test.ts", "spec/openapi.json"], [], ["spec/openapi.json"]),
    ],
)
async def test_which_files_are_tests(paths, tests, code):
    first = (await propose({"package.json": {"scripts": {"test": "mocha"}}, **dict.fromkeys(paths, "")}))[0]
    assert list(filter(first.is_test, tests + code)) == tests


@pytest.mark.parametrize(
    ("files", "roots"),
    [
        ({**package(root="web/"), **package(root="api/"), "package.json": {}}, ["api", "web"]),
        ({**package(), **package(root="examples/a/"), **package(root="test/fixtures/b/")}, ["."]),
        ({**package("vitest", workspaces=["p/*"]), **package(root="p/a/")}, ["."]),
        (
            {
                "package.json": {"scripts": {"test": "turbo test"}, "workspaces": {"packages": ["p/*"]}},
                **package(root="p/a/"),
            },
            ["p/a"],
        ),
        ({**package("mocha", workspaces=["p/*"]), **package(root="p/a/")}, [".", "p/a"]),
        ({**package("mocha p/*/test", workspaces=["p/*"]), **package(root="p/a/")}, ["."]),
        ({"package.json": {"scripts": {"test": "cd web && npm test"}}, **package(root="web/")}, ["web"]),
        ({"package.json": {"devDependencies": {"jest": "1"}, "workspaces": ["a"]}, **package(root="a/")}, ["a"]),
        (package('echo "Error: no test specified" && exit 1'), []),
        (package("eslint ."), []),
        ({"package.json": {"scripts": {"test": "jest"}}}, []),
        ({"package.json": "{", "test/a.js": ""}, []),
        ({"package.json": {"scripts": [], "workspaces": 1, "main": 2}, "test/a.js": ""}, []),
    ],
)
async def test_roots_are_the_packages_that_have_tests(files, roots):
    assert sorted({each.root for each in await propose(files)}) == roots


async def test_a_workspace_is_installed_and_built_once_from_its_top():
    files = {"package.json": {}, "pnpm-workspace.yaml": "packages: ['./p/*', '!p/alone']"}
    files |= package(root="p/a/", dependencies={"b": "workspace:*"}) | package(root="p/alone/")
    files |= package("jest", root="p/b/", name="b", main="dist/b.js")
    best = {each.root: (each.install, each.build) for each in reversed(await propose(files))}
    assert best == {
        "p/a": (
            "npm install --prefix $TOOLS pnpm@10 jest-junit@16 && cd ../.. && pnpm install",
            "(cd ../.. && pnpm -r run build)",
        ),
        "p/b": ("", ""),
        "p/alone": ("npm install", ""),
    }


async def test_a_missing_node_is_named_only_where_it_is_needed():
    assert await propose({"package.json": {}}, node=None) == []
    with pytest.raises(EnvironmentFault, match="apt install nodejs"):
        await propose(package(), node=None)


WORKFLOW = """
jobs:
  test:
    services:
      db: {image: "postgres:16", env: {POSTGRES_DB: shop}}
      cache: {image: redis}
    steps: [{run: npm test, env: {DB_HOST: db}}]
"""


@pytest.mark.parametrize(
    ("client", "services"), [("pg", ["postgres"]), ("ioredis", ["redis"]), ("openpgp", [])], ids=str
)
async def test_a_server_is_started_if_ci_has_it_and_the_package_has_a_client(client, services):
    first = (await propose({**package(dependencies={client: "1"}), ".github/workflows/ci.yml": WORKFLOW}))[0]
    assert first.services == services
    assert first.test.startswith("export DB_HOST=127.0.0.1; mocha") == bool(services)
    assert ("createdb shop" in first.build) == (client == "pg")
