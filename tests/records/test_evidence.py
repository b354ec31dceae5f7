"""What the values of an export prove is read with no question, and what only resembles it is not."""

import json
from datetime import timedelta

import h3
import numpy as np
import pytest
from exports import EVENING, ZONE, as_csv, as_json_lines, cell, init, make_night, question, rows_of, status, utc
from trip_files import read, write

from dds.errors import InputError
from dds.records.layout import ORDER_STATUSES, Column, Layout, Reading
from dds.records.places import to_wgs84
from dds.records.plausibility import check_on_roads
from dds.records.read import read_shifts, read_trips
from dds.records.trips import TIMED_OUT

NIGHT = make_night(150)
PLACES = {"pickup_lat": "olat", "pickup_lng": "olng", "dropoff_lat": "dlat", "dropoff_lng": "dlng"}
ORDER = {"created": "placed", "scheduled": "booked", **PLACES}
EVENTS = {"accepted": "match", "arrived": "arrival", "started": "pickup", "ended": "dropoff", "cancelled": "cancel"}
FULL = ORDER | EVENTS


def trips_of(folder, cells, night=NIGHT, timezone=ZONE, **stated):
    return read(folder, as_csv(rows_of(night, cells)), timezone=timezone, asks=True, **stated).rows


def shifts_of(folder, rows, **reading):
    return read_shifts([write(folder, as_csv(rows))], Reading("drivers", timezone=ZONE, asks=True, **reading)).rows


def without(*names):
    return {name: cells for name, cells in FULL.items() if name not in names}


def truth(key):
    return np.array([order[key] for order in NIGHT], float)


def minutes(earlier, later):
    return lambda order: order[later] and order[earlier] and (order[later] - order[earlier]).total_seconds() / 60


def assert_whole(folder, cells, **stated):
    """The columns give the same events as `FULL`."""
    trips, whole = trips_of(folder, cells, **stated), trips_of(folder, FULL)
    for key in ("time_s", "lead_s", "match_s", "driver_arrival_s", "pickup_s", "dropoff_s", "cancel_s", "outcome"):
        np.testing.assert_allclose(getattr(trips, key), getattr(whole, key), atol=0.01, rtol=0, err_msg=key)


@pytest.mark.parametrize("hidden", [[name] for name in EVENTS] + [list(EVENTS)])
def test_times_with_unknown_names_are_known_by_their_order_and_gaps(tmp_path, hidden):
    assert_whole(tmp_path, without(*hidden) | {f"Kello {'ZQJWK'[at]}": FULL[name] for at, name in enumerate(hidden)})


@pytest.mark.parametrize(
    ("lacking", "column"),
    [
        (
            "arrived",
            cell("match", lambda moment: moment + timedelta(seconds=moment.second * 1.5)),
        ),  # the driver sets out
        ("arrived", cell("match", lambda moment: moment + timedelta(seconds=200))),  # a promise
        ("accepted", cell("due", lambda moment: moment + timedelta(seconds=moment.second % 5 * 20))),  # the first offer
    ],
)
def test_a_time_that_only_lies_in_the_right_gap_is_asked_about(tmp_path, lacking, column):
    with pytest.raises(InputError, match="column Kello"):
        trips_of(tmp_path, without(lacking) | {"Kello": column}, [order for order in NIGHT if not order["booked"]])


def test_lengths_named_by_their_two_ends_give_every_event(tmp_path):
    spans = {"Time to Accept (min)": minutes("placed", "match"), "acceptToArriveMin": minutes("match", "arrival")}
    spans |= {"Arrive to Start (min)": minutes("arrival", "pickup"), "Duration (min)": minutes("pickup", "dropoff")}
    assert_whole(tmp_path, ORDER | spans | {"cancelled": "cancel"})


def test_a_duration_and_the_drop_off_give_the_trips_start(tmp_path):
    assert_whole(tmp_path, without("started") | {"duration_s": "trip"})


def test_an_id_among_a_names_words_excuses_no_fare(tmp_path):
    np.testing.assert_equal(trips_of(tmp_path, FULL | {"price.$numberDecimal": "fare"}).fare, truth("fare"))
    with pytest.raises(InputError, match="fare: Hinta nr"):
        trips_of(tmp_path, FULL | {"Hinta nr": "fare"})


def test_fares_in_small_units(tmp_path):
    def times(size):
        return cell("fare", lambda fare: round(fare * size))

    np.testing.assert_allclose(trips_of(tmp_path, FULL | {"fare_micros": times(1e6)}).fare, truth("fare"))
    for size, zone, unit in ((1e6, ZONE, "millionth"), (10, ZONE, "cent"), (1e4, "Asia/Tokyo", "cent")):
        with pytest.raises(InputError, match=f"unit: {unit}"):
            trips_of(tmp_path, FULL | {"fare": times(size)}, timezone=zone, times_in="local")
    assert trips_of(tmp_path, FULL | {"fare": times(20)}, timezone="Asia/Taipei").fare[0] > 600


def test_addresses_and_number_plates_raise_no_question(tmp_path):
    more = {"driver": "driver", "Vehicle Rego": cell("driver", lambda driver: f"{int(driver[1:]) * 731 + 1000}M")}
    more["Pick-up"] = cell("id", lambda number: f"{number % 97 + 1} Brunswick St, Fitzroy")
    assert trips_of(tmp_path, without("started") | more).driver[0] == NIGHT[0]["driver"]


def test_orders_that_all_end_after_the_same_wait_timed_out(tmp_path):
    trips = trips_of(tmp_path, FULL | {"status": status("done", "cancelled", "E17")})
    assert (trips.outcome == TIMED_OUT).tolist() == [order["outcome"] == "timed_out" for order in NIGHT]


def test_projected_coordinates_are_named_as_such(tmp_path):
    grid = {f"{end}_{axis}": cell("olat", lambda lat: lat * 1e5) for end in ("PU", "SD") for axis in "EN"}
    with pytest.raises(InputError, match=r"column PU_E.*projected"):
        trips_of(tmp_path, {"created": "placed", "LAENGE": "km"} | grid)


def test_days_that_follow_each_other_are_no_years(tmp_path):
    night = [order | {"due": order["due"] + timedelta(3 * (order["id"] % 2))} for order in NIGHT[:60]]
    trips = trips_of(tmp_path, {"created": cell("due", "%d/%m/%y %H:%M:%S"), **PLACES}, night)
    np.testing.assert_equal(trips.time_s, [utc(order["due"]).timestamp() for order in night])


def test_a_driver_files_only_two_times_are_its_ends(tmp_path):
    rows = [[order["id"], order["due"], order["due"] + timedelta(hours=1)] for order in NIGHT]
    shifts = shifts_of(tmp_path, [["driver", "Alku", "Loppu"], *rows])
    assert set(shifts.end_s - shifts.start_s) == {3600}


def test_a_databases_times_near_greenwich_are_asked_about_and_others_noted(tmp_path):
    night, flags = make_night(center=(52.52, 13.4)), ("--timezone", "Europe/Berlin")
    path = write(tmp_path, as_csv(rows_of(night, {"request_time": "due", **PLACES})))
    assert "would suit UTC" in question(path, *flags)[0]
    init(path := write(tmp_path, as_csv(rows_of(night, {"Bestellzeit": "due", **PLACES}))), *flags)
    assert "taken as local time" in path.with_name(f"{path.stem}-city.yaml").read_text()


def test_chinas_offset_is_noted_and_asked_about_beside_orders_that_have_it(tmp_path):
    for center, is_noted in (((30.25, 120.17), True), ((25.04, 121.55), False), ((21.03, 105.85), False)):
        files = read(tmp_path, as_csv(rows_of(make_night(center=center), ORDER)), timezone=ZONE, asks=True)
        assert any("gcj02" in note for note in files.notes) == is_noted
    with pytest.raises(InputError, match="the orders are in gcj02"):
        shifts_of(tmp_path, [["driver", "lat", "lng"], [1, 30.2, 120.1]], orders_in="gcj02")


def test_chinas_offset_shows_against_roads():
    rng = np.random.default_rng(0)
    streets = rng.uniform((30.22, 120.14), (30.28, 120.2), (60, 1, 2))
    roads = (streets + rng.normal(0, 0.01, (60, 1, 2)) * np.linspace(0, 1, 20)[:, None]).reshape(-1, 2)
    points = rng.permutation(roads)[:300] + rng.normal(0, 2e-4, (300, 2))
    check_on_roads(points, roads)
    with pytest.raises(InputError, match="`coordinates: gcj02`"):
        check_on_roads(2 * points - to_wgs84(points, baidu=False), roads)


def test_cells_stand_for_their_centres(tmp_path):
    columns = {"created": "placed", "o_geohash": lambda _: "u4pruydqqvj"}  # the example in Wikipedia
    columns["d_h3"] = lambda _: h3.latlng_to_cell(57.6, 10.3, 10)
    trips = trips_of(tmp_path, columns)
    np.testing.assert_allclose([trips.origin[0], trips.destination[0]], [(57.64911, 10.40744), (57.6, 10.3)], atol=1e-3)


def test_an_envelopes_name_says_nothing(tmp_path):
    assert_whole(tmp_path, {"_score": lambda _: 1} | {f"_source.{name}": cells for name, cells in FULL.items()})


def test_the_drivers_wait_counts_back_from_the_trips_start(tmp_path):
    columns = without("arrived") | {"WaitTime": minutes("arrival", "pickup")}
    with pytest.raises(InputError, match="format: before_pickup"):
        trips_of(tmp_path, columns)
    assert_whole(tmp_path, columns, columns={"driver_arrival_time": {"name": "WaitTime", "format": "before_pickup"}})


def test_the_earliest_of_many_unknown_times_is_the_orders(tmp_path):
    names = ["XDSJ", "YYSJ", "JDSJ", "DDSJ", "SCSJ", "XCSJ", "QXSJ"]
    night = [order | {"booked": None} for order in NIGHT if not order["booked"]]
    trips = trips_of(tmp_path, dict(zip(names, ["placed", "booked", *EVENTS.values()], strict=True)) | PLACES, night)
    np.testing.assert_equal(trips.pickup_s, trips_of(tmp_path, FULL, night).pickup_s)


@pytest.mark.parametrize(
    "states", [{"code": (7, 3)}, {"fromState": ("OFFLINE", "IDLE"), "toState": ("IDLE", "OFFLINE")}]
)
def test_a_log_of_changes(tmp_path, states):
    header = ["id", "driver_id", "time", *(name.replace("code", "status") for name in states)]
    rows = [
        [2 * at + off, at % 30, order["due"] + timedelta(minutes=9 * off), *(pair[off] for pair in states.values())]
        for at, order in enumerate(NIGHT)
        for off in (0, 1)
    ]
    shifts = shifts_of(tmp_path, [header, *rows])
    assert (len(shifts), len(set(shifts.id)), set(shifts.end_s - shifts.start_s)) == (150, 30, {540})


def test_a_rosters_date_with_full_stops(tmp_path):
    shifts = shifts_of(tmp_path, [["工号", "日期", "上班", "下班"], [1, "2024.06.17", "19:00", "次日02:00"]])
    assert shifts.start_s[0] == utc(EVENING).timestamp()


def test_a_scenario_notes_fares_that_may_be_cents(tmp_path):
    columns = ORDER | {"fare": cell("fare", lambda fare: round(100 * fare))}
    assert "unit: cent" in read(tmp_path, as_csv(rows_of(NIGHT, columns))).notes[0]


def test_a_total_is_asked_about_beside_its_greater_part_and_not_beside_a_tax(tmp_path):
    sums = {"GROSS_AMT": cell("fare", lambda fare: round(fare * 1.13)), "TVH": cell("fare", lambda fare: fare * 0.13)}
    sums["km"] = "km"
    assert trips_of(tmp_path, FULL | sums).fare[0] == round(NIGHT[0]["fare"] * 1.13)
    with pytest.raises(InputError, match="fare: NET_AMT"):
        trips_of(tmp_path, FULL | sums | {"NET_AMT": "fare"})


def test_codes_are_known_by_how_their_orders_end(tmp_path):
    ends = {"cancelled": lambda order: order["cancel"] if order["outcome"] == "cancelled" else None}
    trips = trips_of(tmp_path, FULL | ends | {"status": status(5, 7, 6)})
    assert [ORDER_STATUSES[outcome] for outcome in trips.outcome] == [order["outcome"] for order in NIGHT]


def test_the_wait_at_the_door_is_read_and_one_that_repeats_the_times_is_not(tmp_path):
    waits = {"Rider Wait (min)": minutes("due", "arrival"), "Kerb Wait (min)": minutes("arrival", "pickup")}
    assert_whole(tmp_path, without("started") | waits)


def test_the_time_zone_settles_the_scale_of_degrees(tmp_path):
    places = {name: cell(key, lambda degrees: round(degrees * 1e6)) for name, key in PLACES.items()}
    np.testing.assert_allclose(trips_of(tmp_path, ORDER | places).origin[:, 0], truth("olat"))
    with pytest.raises(InputError, match=r"(?s)not in degrees.*unit: e6"):
        trips_of(tmp_path, ORDER | places, timezone=None)
    stated = trips_of(tmp_path, ORDER | places, timezone=None, columns={"origin_lat": {"unit": "e6"}})
    np.testing.assert_allclose(stated.destination[:, 1], truth("dlng"))


def test_drivers_book_on_and_off(tmp_path):
    shifts = shifts_of(tmp_path, [["Session ID", "Driver #", "Booked On", "Booked Off"], [1, 7, "19:00", "02:00"]])
    assert (shifts.id[0], shifts.end_s[0] - shifts.start_s[0]) == (7, 7 * 3600)


def test_metres_on_a_grid_are_never_taken_for_scaled_degrees(tmp_path):
    night = make_night(center=(44.75, 4.41))  # as UTM has Madrid
    grid = dict(zip(("y_origin", "x_origin", "y_dest", "x_dest"), PLACES.values(), strict=True))
    columns = {"created": "placed"} | {name: cell(key, lambda one: round(one * 1e5)) for name, key in grid.items()}
    with pytest.raises(InputError, match="projected"):
        trips_of(tmp_path, columns, night, "Europe/Madrid")


def test_an_unknown_earliest_time_is_the_orders_and_has_its_own_date(tmp_path):
    events = {"CONTRATO": "placed", "PROGRAMADA": "booked", "INICIO": "pickup", "FIN": "dropoff"}
    columns = {f"FECHA_{name}": cell(key, "%Y%m%d") for name, key in events.items()}
    columns |= {f"HORA_{name}": cell(key, "%H%M%S") for name, key in events.items()}
    trips = trips_of(tmp_path, columns | PLACES)
    np.testing.assert_equal(trips.time_s - trips.lead_s, [utc(order["placed"]).timestamp() for order in NIGHT])


def test_a_distance_with_its_unit_is_no_date_and_a_customers_car_no_driver(tmp_path):
    trips = trips_of(tmp_path, FULL | {"Kms": cell("km", "{:.1f} km".format), "Client Vehicle": lambda _: "BMW"})
    np.testing.assert_allclose(trips.distance_km, truth("km"), atol=0.051)
    assert not any(trips.driver)


def test_degrees_minutes_and_seconds(tmp_path):
    columns = {"Called": "placed", "From": lambda _: "40°25'30.0\"N 3°41'24.0\"W", "To": lambda _: "40°30'N, 3°45'W"}
    trips = trips_of(tmp_path, columns, timezone="Europe/Madrid")
    np.testing.assert_allclose([trips.origin[0], trips.destination[0]], [(40.425, -3.69), (40.5, -3.75)])


def test_a_list_of_stops(tmp_path):
    def stops(order):
        first = {"lat": order["olat"], "lng": order["olng"], "completed_at": order["pickup"]}
        last = {"lat": order["dlat"], "lng": order["dlng"], "completed_at": order["dropoff"]}
        return [first, *[first] * (order["id"] % 2), last]

    text = as_json_lines(rows_of(NIGHT, {"created": "due", 'a "b".c/~': "id", "stops": stops}))
    trips = read(tmp_path, text, timezone=ZONE, asks=True).rows
    np.testing.assert_equal([trips.destination[:, 0], trips.trip_s], [truth("dlat"), truth("trip")])


@pytest.mark.parametrize(("mark", "title"), [(" (JST)", ""), ("_jst", ""), ("", "Times: Asia/Tokyo"), ("", "GMT +9")])
def test_a_zone_that_is_not_the_citys_is_asked_about(tmp_path, mark, title):
    night = [order | {"due": order["due"] + timedelta(hours=1)} for order in NIGHT]
    text = f"{title}\n" + as_csv(rows_of(night, {f"Booked{mark}": "due", **PLACES}))
    with pytest.raises(InputError, match=r"times_in: (Asia/Tokyo|UTC\+9)"):
        read(tmp_path, text, timezone=ZONE)
    assert read(tmp_path, text, timezone=ZONE, times_in="Asia/Tokyo").rows.time_s[0] == utc(NIGHT[0]["due"]).timestamp()
    read(tmp_path, text, timezone="Asia/Seoul")


def test_an_abbreviation_that_the_city_shares_is_its_own(tmp_path):
    assert trips_of(tmp_path, {"Booked (CST)": "due", **PLACES}).time_s[0] == utc(NIGHT[0]["due"]).timestamp()


@pytest.mark.parametrize("stated", [{}, {"date": "Request Date (Local)"}])
def test_a_time_takes_the_date_of_its_own_zone(tmp_path, stated):
    columns = {"Request Date (UTC)": cell("due", lambda moment: utc(moment).date())}
    columns |= {"Request Date (Local)": cell("due", "%F"), "Request Time (Local)": cell("due", "%T"), **PLACES}
    trips = trips_of(tmp_path, columns, columns=stated)
    np.testing.assert_equal(trips.time_s, [utc(order["due"]).timestamp() for order in NIGHT])


def test_real_dates_settle_the_day_and_month_of_typed_ones(tmp_path):
    night = [order | {"due": order["due"] - timedelta(10)} for order in NIGHT]
    typed = cell("due", lambda moment: moment.strftime("%F %T" if moment.second % 9 else "%m/%d/%Y %T"))
    trips = trips_of(tmp_path, {"Booked": typed, **PLACES}, night[:60])
    np.testing.assert_equal(trips.time_s, [utc(order["due"]).timestamp() for order in night[:60]])


def test_a_shifts_id_is_the_one_that_the_orders_use(tmp_path):
    rows = [[at + 1, f"Ann {at * 7}x", f"D{at:02}", "19:00", "23:30", "4:30:00"] for at in range(24)]
    roster = write(tmp_path, as_csv([["No", "Driver", "Funk", "Start", "End", "Shift Length"], *rows[:12] * 2]))
    orders = write(tmp_path, as_csv(rows_of(NIGHT, FULL | {"driver": "driver"})))
    flags = "--timezone", ZONE, "--set", "drivers.times_in=local"
    assert init(orders, "--drivers", roster, *flags).roster.layout.columns["id"].name == "Funk"


def test_a_row_that_a_join_wrote_twice_is_one_order(tmp_path):
    trips = trips_of(tmp_path, {"order_id": "id"} | FULL, [*NIGHT, NIGHT[5], NIGHT[6] | {"olat": 30.2}])
    assert len(trips) == len(NIGHT) + 1


def test_rows_deep_in_an_answer(tmp_path):
    names, *rows = rows_of(NIGHT, {"created": "due", "Fare in Local Currency (incl. Taxes)": "fare", **PLACES})
    answer = {"code": 0, "body": {"total": len(rows), "jobs": [dict(zip(names, row, strict=True)) for row in rows]}}
    trips = read(tmp_path, json.dumps(answer, default=str), timezone=ZONE, asks=True).rows
    np.testing.assert_equal(trips.fare, truth("fare"))


def test_a_drop_off_less_the_duration_shows_a_booking(tmp_path):
    trips = trips_of(tmp_path, {"created": "placed", "ended": "dropoff", "duration_s": "trip", **PLACES})
    assert (trips.lead_s > 0).tolist() == [bool(order["booked"] and order["trip"]) for order in NIGHT]


def test_an_id_that_repeats_gives_way_to_one_that_does_not(tmp_path):
    trips = trips_of(tmp_path, {"Ref": cell("id", lambda number: number % 147), "order_tunnus": "id"} | FULL)
    np.testing.assert_equal(trips.id, truth("id"))


def test_the_name_of_a_group_of_keys_hides_no_arrival_or_fare(tmp_path):
    columns = without("arrived") | {"assignment.onLocationAt": "arrival", "payment.fare.amount": "fare"}
    assert_whole(tmp_path, columns)


def log_of(*states):
    rows = [
        [at, EVENING + timedelta(hours=hour, minutes=at), one] for at in range(8) for hour, one in enumerate(states)
    ]
    return [["driver", "time", "status"], *rows]


@pytest.mark.parametrize("back", ["BREAK_END", "End of break", "Pause Ende", "结束休息"])
def test_the_end_of_a_break_is_online(tmp_path, back):
    shifts = shifts_of(tmp_path, log_of("login", "break", back, "busy", "logout"))
    assert (shifts.end_s - shifts.start_s).sum() == 8 * 3 * 3600


@pytest.mark.parametrize(("back", "leaves"), [("pause klaar", "logout"), ("idle", "shift completed")])
def test_a_state_whose_place_in_the_log_belies_its_words_is_asked_about(tmp_path, back, leaves):
    with pytest.raises(InputError, match=r"what is meant by (pause klaar|shift completed)\?"):
        shifts_of(tmp_path, log_of("login", "pause", back, "busy", leaves))


def test_an_index_with_a_repeated_row_is_no_length_of_time(tmp_path):
    trips_of(tmp_path, {"": cell("id", lambda number: number - 70_000)} | without("arrived"), [*NIGHT, NIGHT[5]])


def test_rows_pasted_twice_show_which_column_is_the_id(tmp_path):
    night = [*NIGHT, *NIGHT[5:8]]
    assert len(trips_of(tmp_path, {"Kyyti": "id"} | FULL, night)) == len(NIGHT)
    files = read(tmp_path, as_csv(rows_of(night, FULL)), timezone=ZONE, asks=True)
    assert (len(files.rows), sum("no id shows a copy" in note for note in files.notes)) == (len(night), 1)


def test_a_rare_status_that_only_sounds_served(tmp_path):
    trips = trips_of(tmp_path, FULL | {"status": status("Completed", "Canceled", "Cannot Complete")})
    assert [ORDER_STATUSES[outcome] for outcome in trips.outcome] == [order["outcome"] for order in NIGHT]
    with pytest.raises(InputError, match="what is meant by Search Ended"):
        trips_of(tmp_path, FULL | {"status": status("Completed", "Canceled", "Search Ended")})


def test_a_mainframes_dates_and_times(tmp_path):
    columns = {"CALL_DT": cell("placed", "%Y%m%d"), "DUE_DT": cell("due", "%Y%m%d"), **PLACES}
    events = {"CALL": "placed", "DUE": "due", "ONS": "arrival", "ACCEPT": "match", "PU": "pickup", "DO": "dropoff"}
    columns |= {f"{name}_TM": cell(key, "%H%M%S") for name, key in events.items()}
    assert_whole(tmp_path, columns | {"CXL_TM": cell("cancel", "%H%M%S")})


def test_guesses_for_coordinates_keep_x_and_y_apart(tmp_path):
    columns = {"Called": "due", "PU_X": "olng", "PU_Y": "olat", "QS_X": "dlng", "QS_Y": "dlat"}
    path = write(tmp_path, as_csv(rows_of(NIGHT, columns)))
    assert question(path)[0].endswith("--column destination_lat=QS_Y --column destination_lng=QS_X\n")
    flags = "--column", "destination_lat=QS_X", "--column", "destination_lng=QS_Y"
    assert "origin_lat=" not in question(path, *flags)[0]


def test_a_databases_unmarked_times_are_noted_whatever_their_hours(tmp_path):
    notes = read(tmp_path, as_csv(rows_of(NIGHT, {"dtEntered": "due", **PLACES})), timezone=ZONE, asks=True).notes
    assert any("add `times_in`" in note for note in notes)


def test_a_word_that_only_holds_the_letters_of_lat_is_no_coordinate(tmp_path):
    with pytest.raises(InputError, match="the file has no destination"):
        trips_of(tmp_path, without("dropoff_lat", "dropoff_lng") | {"cancellation_seconds": "quote"})


def test_a_bare_uid_is_not_the_orders_id(tmp_path):
    users = {"uid": cell("id", lambda number: 2 * number)}
    assert trips_of(tmp_path, {"oid": "id"} | users | FULL).id.tolist() == [order["id"] for order in NIGHT]
    assert trips_of(tmp_path, users | FULL).id.tolist() == [*range(len(NIGHT))]


def test_files_that_overlap_and_each_number_their_own_rows(tmp_path):
    paths = [tmp_path / "early.csv", tmp_path / "late.csv"]
    for path, night in zip(paths, (NIGHT[:100], NIGHT[80:]), strict=True):
        numbered = [order | {"id": at + 1} for at, order in enumerate(night)]
        path.write_text(as_csv(rows_of(numbered, {"No": "id"} | FULL)), encoding="utf-8")
    assert len(read_trips(paths, Reading(timezone=ZONE)).rows) == len(NIGHT)


def test_a_split_shift_in_one_row_is_read_whole_by_the_advice(tmp_path):
    rows = [["Driver", "Date", "From", "To", "From 2", "To 2"]]
    for at in range(24):
        second = ["23:30", f"03:{at:02}"] if at % 3 else ["", ""]
        rows.append([f"D{at}", "2024-06-14", f"18:{at:02}", f"22:{at:02}", *second])
    columns = {"start": "From", "end": "To"}
    with pytest.raises(InputError, match=r'second shift.\n.*\{end: "To 2 \| To", break_start: To, break_end: From 2\}'):
        shifts_of(tmp_path, rows, stated=Layout({role: Column(name) for role, name in columns.items()}))
    columns |= {"end": "To 2 | To", "break_start": "To", "break_end": "From 2"}
    shifts = shifts_of(tmp_path, rows, stated=Layout({role: Column(name) for role, name in columns.items()}))
    assert sorted(shifts.end_s - shifts.start_s) == sorted(
        [14_400] * 24 + [12_600 + 60 * at for at in range(24) if at % 3]
    )


def test_a_total_that_holds_tips_beside_a_base_fare_that_is_the_whole_ride(tmp_path):
    def tip(order):
        return order["fare"] and order["id"] % 4 * 0.05 * order["fare"]

    sums = {"Gratuity": tip, "Total": lambda order: order["fare"] and order["fare"] + tip(order)}
    with pytest.raises(InputError, match=r"column Base Fare.*\n  If it is fare"):
        trips_of(tmp_path, FULL | {"Base Fare": "fare"} | sums)
    flag_fall = {"Base Fare": lambda order: order["fare"] and 5, "Total": "fare"}
    np.testing.assert_allclose(trips_of(tmp_path, FULL | flag_fall).fare, truth("fare"))


def test_a_badge_names_the_driver_better_than_a_cab(tmp_path):
    trips = trips_of(tmp_path, FULL | {"Cab": cell("driver", lambda driver: f"car {driver}"), "Badge": "driver"})
    assert trips.driver.tolist() == trips_of(tmp_path, FULL | {"driver": "driver"}).driver.tolist()


def test_naming_the_time_outs_of_a_joined_status_leaves_the_rest_cancelled(tmp_path):
    columns = FULL | {
        "result": status("FULFILLED", "UNFULFILLED", "UNFULFILLED"),
        "actor": status("", "RIDER", "SYSTEM"),
    }
    stated = {"columns": {"status": "result + actor"}, "statuses": {"timed_out": ["UNFULFILLED SYSTEM"]}}
    outcomes = trips_of(tmp_path, columns, **stated).outcome
    assert [ORDER_STATUSES[outcome] for outcome in outcomes] == [order["outcome"] for order in NIGHT]


def test_morning_and_evening_in_arabic(tmp_path):
    def spelt(moment):
        return f"{moment:%Y/%m/%d %I:%M:%S} {'صم'[moment.hour >= 12]}"

    trips = trips_of(tmp_path, FULL | {"created": cell("placed", spelt)})
    np.testing.assert_equal(trips.lead_s, trips_of(tmp_path, FULL).lead_s)


def test_an_id_that_repeats_beside_a_sessions_may_be_the_drivers(tmp_path):
    rows = [["session_id", "partner_id", "login", "logout"]]
    rows += [
        [900 + at, 100 + at % 24, f"2024-06-{14 + at // 24} 19:{at:02}", f"2024-06-{14 + at // 24} 23:00"]
        for at in range(30)
    ]
    with pytest.raises(InputError, match=r"column partner_id.*whose shift it is"):
        shifts_of(tmp_path, rows)


def test_one_time_ends_lost_orders_too_where_only_some_due_times_are_bookings(tmp_path):
    columns = without("scheduled", "ended", "cancelled") | {"status": status("completed", "cancelled", "expired")}
    columns["scheduled"] = lambda order: order["booked"] or order["placed"] + timedelta(minutes=15)
    columns["kind"] = lambda order: "later" if order["booked"] else "now"
    columns["ended"] = lambda order: order["dropoff"] or order["cancel"]
    trips = trips_of(tmp_path, columns, columns={"booked": {"name": "kind", "value": "later"}})
    np.testing.assert_equal(trips.cancel_s, trips_of(tmp_path, FULL).cancel_s)


@pytest.mark.parametrize(
    "names",
    [
        "접수일시 예약일시 출발위도 출발경도 도착위도 도착경도 배차일시 기사도착시간 운행시작 완료일시 취소일시",
        "受付日時 予約日時 乗車地緯度 乗車地経度 降車地緯度 降車地経度 配車日時 現着日時 実車日時 降車日時 取消日時",
    ],
)
def test_korean_and_japanese_names(tmp_path, names):
    assert_whole(tmp_path, dict(zip(names.split(), FULL.values(), strict=True)))


def test_a_bookings_time_is_not_passed_over_for_a_word_in_its_name(tmp_path):
    with pytest.raises(InputError, match=r"column Varattu per.*\n  If it is due_time"):
        trips_of(tmp_path, without("scheduled") | {"Varattu per": "booked"})


def test_orders_that_a_driver_took_did_not_time_out_whatever_the_word(tmp_path):
    def worded(order):
        return "rejected" if order["match"] and order["cancel"] else status("done", "cancelled", "expired")(order)

    assert "rejected" in map(worded, NIGHT)
    with pytest.raises(InputError, match="what is meant by rejected"):
        trips_of(tmp_path, without("cancelled") | {"status": worded})


def test_an_address_named_destination_gives_way_to_a_point(tmp_path):
    columns = {"Destination": lambda order: "Old Town", "Dest GPS": lambda order: f"{order['dlat']}, {order['dlng']}"}
    trips = trips_of(tmp_path, without("dropoff_lat", "dropoff_lng") | columns)
    np.testing.assert_allclose(trips.destination[:, 0], truth("dlat"))
