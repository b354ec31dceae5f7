"""Driver files: a row is a shift."""

import numpy as np
import pytest
from exports import init, question
from trip_files import at, dirt, replay, write

import dds
from dds.errors import InputError

NIGHT = "start: 2024-06-17 20:00\nduration: 8 h"
ORDERS = at("2024-06-17 20:30")


def roster(*rows, header="id,start,end"):
    return "\n".join([f"lat,lng,{header}", *(f"30.25,120.17,{row}" for row in rows)])


def hours(night):
    shifts = night.shifts
    return list(zip(night.driver_ids[shifts.driver], shifts.start_s / 3600, shifts.end_s / 3600, strict=True))


def test_rows_of_one_id_are_one_driver_and_overlaps_merge(tmp_path):
    rows = ["b,2024-06-17 23:00,2024-06-18 01:00", "a,,", "b,2024-06-17 18:00,2024-06-17 21:00"]
    rows += ["b,2024-06-17 23:30,2024-06-17 23:45", "b,2024-06-18 01:00,2024-06-18 02:00"]
    rows += ["gone,2024-06-17 10:00,2024-06-17 20:00"]
    night = replay(tmp_path, ORDERS, NIGHT, drivers=roster(*rows)).night()
    assert hours(night) == [("b", 3, 6), ("a", 0, np.inf), ("b", 0, 1)]
    assert night.driver_ids.tolist() == ["b", "a"]


def test_drivers_with_no_positions_start_at_origins(tmp_path):
    scenario = replay(tmp_path, ORDERS, NIGHT, drivers="id,start,end\na,20:00,23:00\nb,21:00,02:00")
    night = scenario.night()
    assert hours(night) == [("a", 0, 3), ("b", 1, 6)]
    assert night.shifts.position.tolist() == [[30.25, 120.17]] * 2
    assert any("start as generated ones do" in note for note in scenario.notes)


def test_what_may_be_a_position_is_asked_about_and_can_be_declined(tmp_path):
    trips, drivers = write(tmp_path, ORDERS), write(tmp_path, "id,start,end,score\na,20:00,23:00,4.875")
    flags = question(trips, "--drivers", drivers)[1][-1]
    assert init(trips, "--drivers", drivers, *flags).night().shifts.position.tolist() == [[30.25, 120.17]]


def test_hours_in_an_unknown_spelling_are_asked_about(tmp_path):
    drivers = write(tmp_path, roster("a,R6-0617 20:00,R6-0617 23:00", header="id,alku,loppu"))
    assert ["--column", "drivers.start=alku"] in question(write(tmp_path, ORDERS), "--drivers", drivers)[1]


def test_a_shift_after_the_run_prolongs_one_that_it_overlaps(tmp_path):
    rows = ["a,2024-06-17 20:00,2024-06-18 07:00", *(f"{who},2024-06-18 06:00,2024-06-18 09:00" for who in "ab")]
    assert hours(replay(tmp_path, ORDERS, NIGHT, drivers=roster(*rows)).night()) == [("a", 0, 13)]


def test_times_of_day_cross_midnight(tmp_path):
    night = replay(
        tmp_path, ORDERS, NIGHT, drivers=roster("1,19:00,02:00", "2,01:00,", "3,,22:30", "4,9:00 AM,")
    ).night()
    assert hours(night) == [(1, 0, 6), (2, 5, np.inf), (3, 0, 2.5), (4, 0, np.inf)]


@pytest.mark.parametrize("shift", ["2024-11-02 20:00,2024-11-03 04:00", "20:00,04:00"])
@pytest.mark.parametrize("zones", [("-04:00", "-05:00"), (" EDT", " EST")])
def test_the_night_that_the_clocks_go_back_has_nine_hours(tmp_path, shift, zones):
    orders = at(*(f"2024-11-03 01:30{zone}" for zone in zones))
    top = "start: 2024-11-02 20:00\nduration: 12 h\ntimezone: America/New_York"
    result = dds.simulate(replay(tmp_path, orders, top, drivers=roster(f"a,{shift}")))
    assert result.orders["arrived_s"].tolist() == [5.5 * 3600, 6.5 * 3600]
    assert result.drivers["on_shift_s"].tolist() == [9 * 3600]


def test_numbers_are_seconds_unless_they_could_be_hours(tmp_path):
    assert hours(replay(tmp_path, ORDERS, NIGHT, drivers=roster("a,36,7200")).night()) == [("a", 0.01, 2)]
    with pytest.raises(InputError, match="could mean several things"):
        replay(tmp_path, ORDERS, NIGHT, drivers=roster("a,20,23"))


def test_a_rows_values_win_over_its_groups_and_those_over_the_fleets(tmp_path):
    text = roster("10,,Fast", ",25,fast", ",,walker", header="speed (mph),mileage limit,group")
    top = f"  speed: 12 km/h\n  groups: [{{name: slow}}, {{name: fast, speed: 30 km/h}}]\n{NIGHT}"
    scenario = replay(tmp_path, ORDERS, top, drivers=text)
    shifts = scenario.night().shifts
    assert shifts.speed_kmh.tolist() == [16.09344, 30, 12]
    assert (shifts.mileage_limit_km.tolist(), shifts.group.tolist()) == ([np.inf, 25, np.inf], [1, 1, 2])
    assert list(dirt(scenario).values()) == [(4,)]


def test_a_shift_that_cannot_be_read_is_dropped_and_not_made_endless(tmp_path):
    good = ["a,2024-06-17 20:00,2024-06-17 22:00"] * 2
    scenario = replay(
        tmp_path,
        ORDERS,
        NIGHT,
        drivers=roster(*good, "b,2024-06-17 20:00,late", "c,2024-06-17 22:00,2024-06-17 21:00"),
    )
    assert (hours(scenario.night()), list(dirt(scenario).values())) == ([("a", 0, 2)], [(4,), (5,)])


def test_a_chinese_roster_with_extra_drivers(tmp_path):
    text = "司机编号,上线时间,下线时间,上线经度,上线纬度\n甲,2024/6/17 21:00,2024/6/18 3:00,120.17,30.25"
    night = replay(tmp_path, ORDERS, f"  extra: [{{count: 1, shift_start: 22:00}}]\n{NIGHT}", drivers=text).night()
    assert hours(night) == [("甲", 1, 7), ("extra-1", 2, np.inf)]


def test_a_past_night_has_its_own_shifts_or_else_the_evaluated_nights(tmp_path):
    orders = at(*(f"2024-06-{day} 20:30" for day in (15, 16, 17)))
    text = roster("a,2024-06-16 21:00,2024-06-16 22:00", "b,2024-06-17 20:00,2024-06-17 23:00")
    past = replay(tmp_path, orders, NIGHT, drivers=text).history().nights()
    assert [hours(night) for night in past] == [[("b", 0, 3)], [("a", 1, 2)]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (roster("a,2023-06-17 20:00,2023-06-17 23:00"), "no shift is near"),
        ("lat,lng\n120.17,30.25", "swapped"),
        ("lat,lng\n48.1,11.5", "right city"),
        ("id,start,a,b\n1,20:00,30.251,120.172", r"drivers\.columns"),
    ],
)
def test_a_file_for_another_night_or_place_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        replay(tmp_path, ORDERS, NIGHT, drivers=text)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("start,end", "2000,2330"),
        ("clock_in,clock_out", "8pm,11:30pm"),
        ("start,hours", "20:00,3.5"),
        ("Date,Shift", "2024-06-17,20:00-23:30"),
        ("shift_start,online_minutes", "2024-06-17 20:00,210"),
        ("planned_start,actual_start,duration,status", "19:00,20:00,3:30,closed"),
        ("Time In,Time Out", "0.83333333,0.97916667"),
    ],
)
def test_one_shift_as_rosters_write_it(tmp_path, header, cells):
    assert hours(replay(tmp_path, ORDERS, NIGHT, drivers=roster(cells, header=header)).night()) == [(0, 0, 3.5)]


def test_hours_need_their_unit_once(tmp_path):
    top = f"  columns: {{start: {{unit: h}}}}\n{NIGHT}"
    assert hours(replay(tmp_path, ORDERS, top, drivers=roster("a,1,5")).night()) == [("a", 1, 5)]


def test_a_time_that_may_be_the_end_of_a_shift_is_asked_about(tmp_path):
    text = roster("a,20:00,23:00", header="id,start,zzz")
    with pytest.raises(InputError, match=r"(?s)column zzz.*no end.*drivers\.end=zzz.*ignore"):
        replay(tmp_path, ORDERS, NIGHT, drivers=text)
    assert hours(replay(tmp_path, ORDERS, f"  ignore: zzz\n{NIGHT}", drivers=text).night()) == [("a", 0, np.inf)]


@pytest.mark.parametrize("with_ends", [True, False])
def test_a_log_of_states_is_read_as_shifts(tmp_path, with_ends):
    states = ["open", "on_trip", "OFFLINE", "open", "break", "en route", "offline"]
    times = [f"2024-06-17 {20 + at // 2}:{at % 2 * 30:02}" for at in range(8)]
    rows = [f"{who},{state},{times[at]},{times[at + 1]}" for who in "ab" for at, state in enumerate(states)]
    text = roster(
        *(row if with_ends else row.rpartition(",")[0] for row in rows[::-1]),
        header="id,earner_state," + ("begin,end" if with_ends else "ts"),
    )
    night = replay(tmp_path, ORDERS, NIGHT, drivers=text).night()
    assert sorted(hours(night)) == [(who, *shift) for who in "ab" for shift in ((0, 1), (1.5, 2), (2.5, 3))]


def test_init_notices_shifts_in_another_zone_than_the_orders(tmp_path):
    orders = write(tmp_path, at(*(f"2024-06-17 {20 + n % 4}:{n:02}|d{n % 4}" for n in range(40)), more="driver_id"))
    shifts = write(tmp_path, roster(*(f"d{n},2024-06-17 {12 + n}:00,2024-06-17 {13 + n}:00" for n in range(4))))
    flags = ["--drivers", shifts, "--timezone", "Asia/Shanghai"]
    asked, answers = question(orders, *flags)
    assert "moved by about -8 h" in asked
    assert hours(init(orders, *flags, *answers[0]).night())[0] == ("d0", 0, 1)
