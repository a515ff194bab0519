import argparse
import csv
import json
import os
import re
import sys
from collections import Counter
from datetime import date
from pathlib import Path

FILE = Path(os.environ["DATA_DIR"], "entries.json")
entries = json.loads(FILE.read_text()) if FILE.exists() else []  # a removed one is None, and keeps its place


def fail(code, message):
    print(message, file=sys.stderr)
    sys.exit(code)


def day(text):
    return str(date.fromisoformat(text))


def project(text):
    if not re.fullmatch(r"[a-z0-9-]+", text):
        raise ValueError(text)
    return text


def duration(text):
    match = re.fullmatch(r"(\d+):([0-5]\d)", text) or re.fullmatch(r"(?:(\d+)h)?(?:(\d+)m)?", text)
    if not match or not 0 < (minutes := int(match[1] or 0) * 60 + int(match[2] or 0)) <= 24 * 60:
        raise ValueError(text)
    return minutes


def clock(minutes):
    return f"{minutes // 60}:{minutes % 60:02}"


def chosen(words):
    rows = sorted((entry[0], number, *entry[1:]) for number, entry in enumerate(entries, 1) if entry)
    return [row for row in rows if words.first <= row[0] <= words.to and words.project in (None, row[2])]


def add(words):
    entries.append([words.date, words.project, words.duration, words.note])
    print(f"Added #{len(entries)}")


def list_entries(words):
    for when, number, name, minutes, note in chosen(words):
        print(number, when, name, clock(minutes), note, sep="\t")


def report(words):
    sums = Counter()
    for _, _, name, minutes, _ in chosen(words):
        sums[name] += minutes
    if words.json:
        print(json.dumps({"projects": sums, "total": sums.total()}))
        return
    for name, minutes in [*sorted(sums.items(), key=lambda pair: (-pair[1], pair[0])), ("total", sums.total())]:
        print(name, clock(minutes), sep="\t")


def remove(words):
    if not (0 < words.id <= len(entries) and entries[words.id - 1]):
        fail(1, "No entry has that id.")
    entries[words.id - 1] = None
    print(f"Removed #{words.id}")


def import_file(words):
    try:
        content = sys.stdin.buffer.read() if words.file == "-" else Path(words.file).read_bytes()
    except OSError as error:
        fail(1, error)
    rows, before = csv.DictReader(content.decode("utf-8-sig").splitlines(), restval=""), len(entries)
    for row in rows:
        try:
            entries.append([day(row["date"]), project(row["project"]), duration(row["duration"]), row["note"]])
        except (ValueError, KeyError):
            fail(2, f"Bad row in line {rows.line_num}.")
    print(f"Imported {len(entries) - before}")


def command(name, act, arguments):
    one = commands.add_parser(name)
    one.set_defaults(act=act)
    for argument, options in arguments.items():
        one.add_argument(argument, **options)


parser = argparse.ArgumentParser()
commands = parser.add_subparsers(required=True)
fields = {"date": {"type": day}, "project": {"type": project}, "duration": {"type": duration}}
filters = {"--project": {}, "--from": {"type": day, "dest": "first"}, "--to": {"type": day}}
command("add", add, fields | {"--note": {"default": ""}})
command("list", list_entries, filters)
command("report", report, filters | {"--json": {"action": "store_true"}})
command("remove", remove, {"id": {"type": int}})
command("import", import_file, {"file": {}})
typed = parser.parse_args()
typed.first, typed.to = getattr(typed, "first", None) or "0", getattr(typed, "to", None) or "9"
typed.act(typed)
FILE.write_text(json.dumps(entries))
