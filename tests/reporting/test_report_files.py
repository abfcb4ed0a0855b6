"""Writing a file loses nothing of the user's: no edit, no permission and no link."""

import csv
import os
import stat

import pytest

import textattack_certified as tac
from textattack_certified.support.files.writing import replacing, write_atomically
from textattack_certified.support.stamps import may_replace, stamped

from ..toys import keyword_model, saved

SUFFIXES = ["csv", "md", "tex", "html"]
EDITS = {
    "a paragraph after": lambda text: text + "\nMy conclusions.\n",
    "a title before": lambda text: "My results\n" + text,
    "words on the last line": lambda text: text.rstrip() + " and mine\n",
    "a name": lambda text: text.replace("certify exact", "Ours"),
    "the end cut off": lambda text: "".join(text.splitlines(keepends=True)[:-1]),
    "only its start": lambda text: text[: len(text) // 2] + "my own rows\n",
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    model = saved(
        keyword_model(["awful"], ["good"], {"good": ["fine"]}), tmp_path_factory.mktemp("m")
    )
    runs = [tac.certify(model, [("good", 1)], bound=bound) for bound in ("exact", "ibp")]
    return tac.Report(*runs), tac.Report(tac.predict(model, ["good"]))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_edited_report_is_the_users(reports, tmp_path, suffix):
    path = tmp_path / f"notes.{suffix}"
    reports[0].save(path)
    written = path.read_text()
    for edit in EDITS.values():
        path.write_text(edit(written))
        with pytest.raises(tac.InputError, match="left as it is"):
            reports[1].save(path)
        assert path.read_text() == edit(written)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_unedited_report_is_replaced_through_its_link_and_stays_private(
    reports, tmp_path, suffix
):
    target = tmp_path / "paper" / f"table.{suffix}"
    link = tmp_path / f"link.{suffix}"
    reports[1].save(target)
    target.write_bytes(target.read_bytes().replace(b"\n", b"\r\n"))  # As Git checks it out.
    target.chmod(0o600)
    link.symlink_to(target.relative_to(tmp_path))
    reports[0].save(link)
    assert link.is_symlink() and "certify exact" in target.read_text()
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    assert list(target.parent.iterdir()) == [target]
    target.chmod(0o400)
    with pytest.raises(tac.InputError, match="read-only"):
        reports[1].save(link)


def test_a_csv_report_is_a_plain_table(reports, tmp_path):
    reports[0].save(tmp_path / "r.csv")
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert [list(row) for row in rows] == [[*row, "checksum"] for row in reports[0].rows]


def test_a_model_card_is_not_a_report_and_an_edit_of_its_last_line_counts(reports, tmp_path):
    card = tmp_path / "README.md"
    card.write_bytes(stamped("# A model", "<!-- {} -->"))
    assert may_replace(card)
    with pytest.raises(tac.InputError, match="not a report"):
        reports[0].save(card)
    card.write_text(card.read_text().rstrip() + " Ask me first.")
    assert not may_replace(card)


def test_a_private_file_is_private_while_it_is_written_and_survives_a_failure(tmp_path):
    path = tmp_path / "private"
    path.write_text("old")
    path.chmod(0o640)
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o640
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"rows")
        assert reader.read() == b"rows" and pipe.is_fifo()
