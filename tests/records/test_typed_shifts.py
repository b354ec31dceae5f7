"""Driver files as people type them."""

import math

import pytest
from stories import scenario


@pytest.fixture
def with_shifts(tmp_path):
    def load(header, *rows):
        (tmp_path / "shifts.csv").write_text("\n".join([f"lat,lng,{header}", *(f"0.01,30.01,{row}" for row in rows)]))
        return scenario(start="2024-06-07 18:00", duration="8 h", drivers={"file": str(tmp_path / "shifts.csv")})

    return load


@pytest.mark.parametrize("header", ["end", "End date"])
def test_a_bare_date_is_its_midnight(with_shifts, header):
    assert list(with_shifts(header, "2024-06-07 19:00", "2024-06-08").night().shifts.end_s) == [3600, 6 * 3600]


def test_a_shift_may_never_end(with_shifts):
    loaded = with_shifts("start,end", "18:00,19:00", "18:00,never", "18:00,inf")
    assert list(loaded.night().shifts.end_s) == [3600, math.inf, math.inf]
    assert not loaded.dirt


def test_a_misspelt_column_is_pointed_out(with_shifts):
    notes = " ".join(with_shifts("gruop,colour", "a,red").notes)
    assert "column gruop is not read; if it means group" in notes
    assert "colour" not in notes


def test_a_run_with_no_shift_says_so(with_shifts):
    assert "No shift" in with_shifts("start,end", "2024-06-08 18:00,2024-06-08 20:00").notes[-1]


def test_an_empty_id_column_gives_row_numbers(with_shifts):
    assert list(with_shifts("id,speed_kmh", ",10", ",12").night().driver_ids) == [0, 1]
