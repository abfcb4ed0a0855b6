"""Sample programs that once got a wrong answer under default settings."""

import runpy

import pytest

# `stale_resume` and `stand_in_stop_words` start many interpreters. Their cases are in
# test_stale_results.py and test_stop_words.py.
PROGRAMS = (
    "edited_shards joined_pair joint_order legacy_table log_of_other_model log_without_flip "
    "same_named_logs sklearn_classes sorted_scores swaps_past_the_cut truncated_pipeline "
    "turkish_case vectors_object"
).split()


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_sample_program_gets_the_right_answer(name, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [name, str(tmp_path)])
    complaint = None
    try:
        runpy.run_path(str(inputs / "wrong" / f"{name}.py"))
    except SystemExit as ending:
        complaint = ending.code
    assert not complaint
