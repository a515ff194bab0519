"""Where a test is not about `import`, it adds its entries one by one, so that one fault fails few tests."""

import json
import os
from pathlib import Path

import devloop_job as job

HEADER = "date,project,duration,note\n"
WEEK = HEADER + "2031-03-05,acme,2h,\n2031-03-03,zoo,45m,feed\n2031-03-04,acme,30m,call\n2031-03-04,bee,45m,\n"


def lines(*words, stdin=""):
    ran = job.run(words, stdin, timeout_s=20)
    assert ran["exit_code"] == 0, ran
    return ran["stdout"].splitlines()


def refusal(code, *words, stdin=""):
    ran = job.run(words, stdin, timeout_s=20)
    assert (ran["exit_code"], ran["stdout"]) == (code, ""), (words, ran)
    assert ran["stderr"].strip()
    assert "Traceback" not in ran["stderr"]
    return ran["stderr"]


def add_week():
    for row in WEEK.splitlines()[1:]:
        lines("add", *row.split(",")[:3])


def column(number, *options):
    return [line.split("\t")[number] for line in lines("list", *options)]


def test_help_names_every_command():
    text = "\n".join(lines("--help"))

    assert [command for command in ("add", "list", "report", "remove", "import") if command not in text] == []


def test_an_entry_is_added_and_listed():
    assert lines("add", "2031-03-04", "acme-2", "90m", "--note", "Café, then calls") == ["Added #1"]
    assert lines("add", "2031-03-04", "acme-2", "5m") == ["Added #2"]

    assert lines("list") == ["1\t2031-03-04\tacme-2\t1:30\tCafé, then calls", "2\t2031-03-04\tacme-2\t0:05\t"]


def test_every_form_of_duration_is_read():
    for duration in ("2h", "1h30m", "1:05", "24h"):
        lines("add", "2031-03-04", "acme", duration)

    assert column(3) == ["2:00", "1:30", "1:05", "24:00"]


def test_a_bad_duration_is_refused():
    for duration in ("0m", "24h1m", "soon", ""):
        refusal(2, "add", "2031-03-04", "acme", duration)

    assert lines("list") == []


def test_a_bad_date_project_or_command_is_refused():
    refusal(2, "add", "2031-02-29", "acme", "1h")
    refusal(2, "add", "2031-03-04", "Acme Ltd", "1h")
    refusal(2, "add", "2031-03-04", "acme")
    refusal(2, "list", "--from", "2031-13-01")
    refusal(2, "dance")


def test_entries_are_listed_by_date_and_then_id():
    add_week()

    assert column(0) == ["2", "3", "4", "1"]


def test_filters_combine_and_include_both_dates():
    add_week()

    assert column(0, "--from", "2031-03-03", "--to", "2031-03-04") == ["2", "3", "4"]
    assert column(0, "--project", "acme", "--to", "2031-03-04") == ["3"]
    assert lines("report", "--project", "acme", "--from", "2031-03-05") == ["acme\t2:00", "total\t2:00"]


def test_the_report_goes_by_sum_and_then_name():
    add_week()
    lines("add", "2031-03-06", "web", "22h")

    assert lines("report") == ["web\t22:00", "acme\t2:30", "bee\t0:45", "zoo\t0:45", "total\t26:00"]


def test_the_report_as_json_is_in_minutes():
    add_week()

    report = json.loads("\n".join(lines("report", "--json")))

    assert report == {"projects": {"acme": 150, "bee": 45, "zoo": 45}, "total": 240}


def test_with_no_entries_there_is_only_a_total():
    assert (lines("list"), lines("report")) == ([], ["total\t0:00"])


def test_a_removed_entry_is_gone_and_its_id_is_not_used_again():
    lines("add", "2031-03-04", "acme", "1h")

    assert lines("remove", "1") == ["Removed #1"]

    refusal(1, "remove", "1")
    assert lines("add", "2031-03-04", "acme", "1h") == ["Added #2"]
    assert column(0) == ["2"]


def test_import_reads_standard_input_and_adds_to_what_is_there():
    lines("add", "2031-03-01", "acme", "1h")

    assert lines("import", "-", stdin=WEEK) == ["Imported 4"]

    assert lines("report")[-1] == "total\t5:00"
    assert sorted(column(0)) == ["1", "2", "3", "4", "5"]


def test_import_reads_what_the_spreadsheet_saves():
    saved = '\ufeffdate,project,duration,note\r\n2031-03-04,acme,1:30,"Café, then calls"\r\n'
    file = Path(os.environ["DATA_DIR"], "from the spreadsheet.csv")  # the one folder that the release sees too
    file.write_bytes(saved.encode())

    assert lines("import", str(file)) == ["Imported 1"]
    assert lines("import", "-", stdin=saved) == ["Imported 1"]

    assert lines("list") == [f"{number}\t2031-03-04\tacme\t1:30\tCafé, then calls" for number in (1, 2)]


def test_a_bad_row_is_named_and_nothing_is_imported():
    rows = "2031-03-04,acme,1h,\n2031-03-04,acme,never,\n2031-03-44,acme,1h,\n"

    assert "line 3" in refusal(2, "import", "-", stdin=HEADER + rows).lower()
    assert lines("list") == []


def test_a_file_that_cannot_be_read_exits_with_1():
    refusal(1, "import", "no-such-file.csv")
