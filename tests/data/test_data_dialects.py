"""A labelled set, in random dialects with random extra columns, reads back or is refused."""

import csv
import io
import json
import random
from collections import Counter

import openpyxl
from xopen import xopen

from textattack_certified import InputError
from textattack_certified.data.dataset import Dataset
from textattack_certified.labels import label_key

# Model-written and model-labelled.
ROWS = [
    ("a wonderful, moving film", 1),
    ("dull and far too long", 0),
    ('the so-called "twist" is awful', 0),
    ("a charming café romance", 1),
    ("it's not worth 2 hours", 0),
    ("great cast; great script", 1),
    ("10 out of 10: see it twice", 1),
    ("slow | flat | grey", 0),
    ('"Brilliant" is the only word', 1),
    ("I left early - no regrets", 0),
    ("Superb!", 1),
    ("the worst film of 1999", 0),
]
CLASSES = [(0, 1), ("neg", "pos"), ("negative", "positive"), ("bad film", "good film"), (1, 2)]
TEXT_NAMES = ["text", "Text", "sentence", "review", " REVIEW ", "content", "tweet", "Feedback"]
LABEL_NAMES = ["label", "Label", "sentiment", "class", "target", "polarity"]
EXTRA_COLUMNS = {
    "": lambda rng, row: row,
    "id": lambda rng, row: 1000 + 7 * row,
    "textID": lambda rng, row: f"{rng.getrandbits(40):010x}",
    "date": lambda rng, row: f"2024-03-{rng.randint(1, 28):02}",
    "source": lambda rng, row: rng.choice(["web", "print"]),
    "verified": lambda rng, row: rng.randint(0, 1),
    "length": lambda rng, row: rng.randint(10, 900),
    "notes": lambda rng, row: rng.choice(["", "", "checked twice, by two people"]),
    "url": lambda rng, row: f"https://example.org/reviews/{row}",
    "spare": lambda rng, row: "",
}
ENCODINGS = ["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
LINE_SEPARATORS = [" ", "\t", ";", ",", " ||| ", "|", ": ", " => ", "@", "###", " - "]


def with_extra_columns(rng, rows, most):
    """A header and rows, with the columns in a random order."""
    columns = {
        rng.choice(TEXT_NAMES): [text for text, _ in rows],
        rng.choice(LABEL_NAMES): [label for _, label in rows],
    }
    for name in rng.sample(list(EXTRA_COLUMNS), rng.randint(0, most)):
        columns[name] = [EXTRA_COLUMNS[name](rng, row) for row in range(len(rows))]
    header = rng.sample(list(columns), len(columns))
    return header, [list(cells) for cells in zip(*map(columns.get, header), strict=True)]


def sheet_rows(rng, rows):
    has_header = rng.random() < 0.8
    header, body = with_extra_columns(rng, rows, 4 if has_header else 1)
    if rng.random() < 0.2:
        body.insert(rng.randrange(len(body)), [])
    if not has_header:
        return body
    return [*rng.choice([[], [], [["Film reviews, March"], []]]), header, *body]


def delimited(rng, rows):
    separator = rng.choice(",,;\t|")
    table = sheet_rows(rng, rows)
    if separator == "\t" and rng.random() < 0.5:  # As GLUE writes it.
        return ".tsv", "".join("\t".join(map(str, cells)) + "\n" for cells in table)
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(table)
    return rng.choice([".csv", ".csv", ".txt"]), text.getvalue()


def labelled_lines(rng, rows):
    separator = rng.choice(LINE_SEPARATORS)
    layouts = [f"{{1}}{separator}{{0}}\n", f"{{0}}{separator}{{1}}\n", "__label__{1} {0}\n"]
    layout = rng.choice(layouts)
    return ".txt", "".join(layout.format(*row) for row in rows)


def json_records(rng, rows):
    header, body = with_extra_columns(rng, rows, 4)
    records = [dict(zip(header, cells, strict=True)) for cells in body]
    escaped = rng.random() < 0.5
    if rng.random() < 0.5:
        return ".json", json.dumps(records, ensure_ascii=escaped, indent=rng.choice([None, 2]))
    return ".jsonl", "".join(json.dumps(record, ensure_ascii=escaped) + "\n" for record in records)


def save_at_random(rng, stem):
    """The file, and the texts and labels that it holds."""
    write = rng.choices([delimited, labelled_lines, json_records, None], [10, 4, 4, 1])[0]
    classes = rng.choice(CLASSES[:3] if write is labelled_lines else CLASSES)
    rows = [(text, classes[label]) for text, label in rng.sample(ROWS, rng.randint(6, len(ROWS)))]
    if write is None:
        book = openpyxl.Workbook()
        for cells in sheet_rows(rng, rows):
            book.active.append(cells)
        book.save(path := stem.with_suffix(".xlsx"))
        return path, rows
    suffix, content = write(rng, rows)
    path = stem.with_suffix(suffix + rng.choice(["", "", "", "", ".gz", ".bz2", ".xz", ".zst"]))
    with xopen(path, "wb", threads=0, compresslevel=1) as file:
        file.write(content.replace("\n", rng.choice(["\n", "\r\n"])).encode(rng.choice(ENCODINGS)))
    return path, rows


def outcome(path, rows):
    try:
        found = [(example.text, label_key(example.label)) for example in Dataset(path)]
    except InputError:
        return "refused"
    return "original" if found == [(text, str(label)) for text, label in rows] else path.name


def test_random_dialects_give_the_original_or_a_refusal(tmp_path):
    seeds = range(500)
    files = (save_at_random(random.Random(seed), tmp_path / str(seed)) for seed in seeds)
    outcomes = Counter(outcome(path, rows) for path, rows in files)
    assert set(outcomes) <= {"original", "refused"}
    assert outcomes["original"] >= 0.95 * len(seeds)
