"""The reasons that other tools give for the end of a response, in a `responses` file."""

import pytest

from scored_cells import scored_cell

CUT = ["length", "LENGTH", "max_tokens", "MAX_TOKENS", "FinishReason.MAX_TOKENS", " Length "]
CUT += ["max_output_tokens", "incomplete", "model_length", "model_context_window_exceeded"]
CUT += ["ERROR_LIMIT", "limit"]
ENDED = ["stop", "STOP", "end_turn", "stop_sequence", "eos_token", "COMPLETE", "completed"]
ENDED += ["FINISH", "tool_calls", "tool_use", "word", "STOP_CRITERIA_MET", "", None]
FIELDS = ["finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason"]
FIELDS += ["stop_type", "completionReason"]


def scored(folder, reasons, field="finish_reason"):
    row = {"question": "How many?", "answer": "4", "responses": ["First we have 4"] * len(reasons)}
    return scored_cell(folder, [row | {field: reasons}], "number")


@pytest.mark.parametrize("field", FIELDS)
def test_each_spelling_of_a_token_limit_counts_as_cut_off(tmp_path, field):
    cell = scored(tmp_path, CUT + ENDED, field)
    outcomes = [sample["outcome"] for sample in cell.samples]
    assert outcomes == ["truncated"] * len(CUT) + ["correct"] * len(ENDED)
    assert cell.receipt.counts["truncated"] == len(CUT) and not cell.collected.notices


def test_any_other_reason_is_kept_and_reported(tmp_path):
    reasons = ["SAFETY", "SAFETY", "content_filter", "2", "stop"]
    cell = scored(tmp_path, reasons)
    assert [sample["finish_reason"] for sample in cell.samples] == reasons
    (notice,) = cell.collected.notices
    assert "4 responses" in notice and "'SAFETY' (2), 'content_filter' (1), '2' (1)" in notice
