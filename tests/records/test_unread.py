"""What matters in an export is read or asked about, in whatever language its names are."""

import json
import shlex
import zipfile
from datetime import timedelta

import numpy as np
import pytest
import shapely
from exports import ZONE, as_csv, as_json_lines, cell, init, make_night, question, rows_of, status, utc
from trip_files import at, read, write

from dds.errors import InputError
from dds.records.layout import Reading
from dds.records.read import read_shifts
from dds.scenario.open_files import open_trips

NIGHT = make_night(150)
PLACES = {"pickup_lat": "olat", "pickup_lng": "olng", "dropoff_lat": "dlat", "dropoff_lng": "dlng"}
ORDER = {"created": "placed", "scheduled": "booked", **PLACES}
RIDE = ORDER | {"accepted": "match", "started": "pickup", "ended": "dropoff"}
OUTCOMES = [["served", "cancelled", "timed_out"].index(order["outcome"]) for order in NIGHT]


def truth(key):
    return np.array([order[key] for order in NIGHT], float)


def between(earlier, later):
    return lambda order: order[later] and order[later] - order[earlier]


def trips_of(folder, columns):
    return read(folder, as_csv(rows_of(NIGHT, columns)), timezone=ZONE, asks=True).rows


def answered(folder, columns, answer):
    """The trips, after taking the advice that has the words of `answer`."""
    path = write(folder, as_csv(rows_of(NIGHT, columns)))
    (flags,) = (flags for flags in question(path)[1] if answer in flags[-1])
    return open_trips(init(path, *flags).settings.orders, "orders", None).rows


def test_what_grows_with_the_trip_is_asked_about(tmp_path):
    np.testing.assert_equal(answered(tmp_path, RIDE | {"Hinta": "fare"}, "fare=Hinta").fare, truth("fare"))
    np.testing.assert_equal(answered(tmp_path, RIDE | {"Matka": "km"}, "distance=Matka").distance_km, truth("km"))
    columns = ORDER | {"Kesto": between("pickup", "dropoff")}
    np.testing.assert_equal(answered(tmp_path, columns, "trip_s=Kesto").trip_s, truth("trip"))


@pytest.mark.parametrize(("name", "size_s"), [("ATA (min)", 60), ("等候(分)", 60), ("Odotus", 1)])
def test_what_behaves_like_a_wait_is_asked_about(tmp_path, name, size_s):
    def wait(order):
        return order["arrival"] and round((order["arrival"] - order["match"]).total_seconds() / size_s, 2)

    trips = answered(tmp_path, RIDE | {name: wait}, "after_match")
    expected_s = np.array([wait(order) for order in NIGHT], float) * size_s
    np.testing.assert_allclose(trips.driver_arrival_s - trips.match_s, expected_s, atol=1)


@pytest.mark.parametrize("since", ["placed", "due"])
def test_a_bookings_wait_may_count_from_the_order_or_the_due_time(tmp_path, since):
    def wait(order):
        return order["pickup"] and (order["pickup"] - order[since]).total_seconds()

    trips = answered(tmp_path, ORDER | {"ended": "dropoff", "wait_s": wait}, "driver_arrival_time")
    expected = [order["pickup"] and (order["pickup"] - order["due"]).total_seconds() for order in NIGHT]
    np.testing.assert_allclose(trips.driver_arrival_s, np.array(expected, float))


@pytest.mark.parametrize("name", ["Varaus", "scheduled"])
def test_a_time_in_an_unknown_spelling_is_asked_about(tmp_path, name):
    columns = {"created": "placed", **PLACES, "ended": "dropoff", name: cell("due", "R6-%m%d %H:%M")}
    assert f"column {name}" in question(write(tmp_path, as_csv(rows_of(NIGHT, columns))))[0]


@pytest.mark.parametrize("spelling", ["113/%m/%d %H:%M:%S", "%d/%m/2567 %H:%M:%S"])
def test_taiwanese_and_thai_years(tmp_path, spelling):
    plain = trips_of(tmp_path, {"created": "due", **PLACES})
    np.testing.assert_equal(trips_of(tmp_path, {"叫車時間": cell("due", spelling), **PLACES}).time_s, plain.time_s)


def apart(folder, more_of_lost):
    """An archive with the served orders in one file, and the rest in another that has fewer columns."""
    served, lost = ([order for order in NIGHT if (order["outcome"] == "served") == side] for side in (True, False))
    with zipfile.ZipFile(folder / "apart.zip", "w") as archive:
        archive.writestr("a.csv", as_csv(rows_of(served, RIDE | {"Hinta": "fare"})))
        archive.writestr("b.csv", as_csv(rows_of(lost, ORDER | more_of_lost)))
    return folder / "apart.zip"


def test_a_stated_column_may_be_in_only_one_of_several_tables(tmp_path):
    path = apart(tmp_path, {"Syy": status(None, "cancelled", "no driver")})
    trips = open_trips(init(path, "--column", "fare=Hinta").settings.orders, "orders", None).rows
    assert sorted(trips.outcome) == sorted(OUTCOMES)
    assert np.nansum(trips.fare) == pytest.approx(np.nansum(truth("fare")))
    assert "no file has the column Sy" in question(path, "--column", "fare=Hinta", "--column", "driver=Sy")[0]


def test_a_table_with_no_trips_beside_one_with_trips_is_asked_about(tmp_path):
    path, fare = apart(tmp_path, {}), ("--column", "fare=Hinta")
    (flags,) = (flags for flags in question(path, *fare)[1] if "cancelled" in flags[-1])
    trips = open_trips(init(path, *fare, *flags).settings.orders, "orders", None).rows
    assert sorted(trips.outcome) == sorted(np.sign(OUTCOMES))


def test_a_scenario_only_notes_it(tmp_path):
    assert "orders.columns: {fare: Hinta}" in read(tmp_path, as_csv(rows_of(NIGHT, RIDE | {"Hinta": "fare"}))).notes[0]


def test_a_unit_or_a_currency_settles_it_and_other_columns_raise_no_question(tmp_path):
    others = {"Juomaraha": cell("id", lambda number: number % 7), "customer": cell("id", lambda number: number % 40)}
    others |= {"Tyhja km": cell("quote", lambda quote_s: quote_s / 200), "Ajettu km": "km", "Total (zł)": "fare"}
    trips = trips_of(tmp_path, RIDE | others)
    np.testing.assert_equal([trips.distance_km, trips.fare], [truth("km"), truth("fare")])


def test_the_drivers_ride_to_the_customer_counts_from_the_match(tmp_path):
    column = {"Saapuminen": between("match", "arrival")}
    waits_s = [(order["arrival"] - order["due"]).total_seconds() if order["arrival"] else np.nan for order in NIGHT]
    np.testing.assert_equal(answered(tmp_path, RIDE | column, "after_match").driver_arrival_s, waits_s)


def test_what_may_say_who_drove_is_asked_about(tmp_path):
    drivers = {order["id"]: str(100 + order["id"] // 2 % 20) for order in NIGHT if order["pickup"]}  # two trips at once
    names = [drivers.get(order["id"], "") for order in NIGHT]
    assert answered(tmp_path, RIDE | {"Kuski": cell("id", drivers.get)}, "driver=Kuski").driver.tolist() == names


def test_a_status_is_known_by_the_orders_that_it_singles_out(tmp_path):
    columns = RIDE | {"ended": lambda order: order["dropoff"] or order["cancel"], "Tila": status("ajo", "ei", "ei")}
    with pytest.raises(InputError, match=r"column Tila.*what became of each order"):
        read(tmp_path, as_csv(rows_of(NIGHT, columns)))
    assert answered(tmp_path, columns, "status=Tila").outcome.tolist() == [min(outcome, 1) for outcome in OUTCOMES]


def test_orders_with_no_fare_were_not_served_if_many_have_no_driver(tmp_path):
    trips = trips_of(tmp_path, ORDER | {"fare": "fare", "driver": "driver"})
    assert (trips.outcome > 0).tolist() == [outcome > 0 for outcome in OUTCOMES]
    assert trips.accepted.tolist() == [bool(order["match"]) for order in NIGHT]


def test_the_reason_tells_which_cancelled_orders_found_no_driver(tmp_path):
    columns = {"status": status("done", "cancelled", "cancelled"), "cancel_reason": status(None, "late", "no driver")}
    path = write(tmp_path, as_csv(rows_of(NIGHT, RIDE | columns)))
    assert open_trips(init(path).settings.orders, "orders", None).rows.outcome.tolist() == OUTCOMES


@pytest.mark.parametrize(
    "times",
    [
        {"ctime": "placed", "book_time": "booked"},
        {"inserted_at": "placed", "pickup_at": "due"},
        {"created": "placed", "scheduled": "booked", "user_created": cell("placed", lambda at: at - timedelta(200))},
        {"date": cell("placed", "%F"), "time": cell("placed", "%T")}
        | {"Varauspaiva": cell("booked", "%F"), "scheduled": cell("booked", "%T")},
    ],
    ids=[
        "only bookings have the named time",
        "a database's own stamp",
        "a customer's own time",
        "a booking's own date",
    ],
)
def test_when_an_order_was_placed_and_for_when(tmp_path, times):
    night = [order | {"placed": order["placed"] - timedelta(2 * bool(order["booked"]))} for order in NIGHT]
    columns = times | PLACES | {"accepted": "match", "started": "pickup", "ended": "dropoff"}
    trips = read(tmp_path, as_csv(rows_of(night, columns)), asks=True).rows
    assert trips.lead_s.tolist() == [(order["due"] - order["placed"]).total_seconds() for order in night]


def test_points_as_postgis_dumps_them(tmp_path):
    ends = [shapely.set_srid(shapely.Point(*point), 4326) for point in ((24.94, 60.17), (24.8, 60.2))]
    row = "2024-06-17 20:00," + ",".join(shapely.to_wkb(ends, hex=True, include_srid=True))
    files = read(tmp_path, "\n".join(["time,pickup_geom,dropoff_geom", row, row, row[:17] + ",", row[:-2]]), asks=True)
    assert (files.rows.origin.tolist(), files.dirt[-1].rows) == ([[60.17, 24.94]] * 2, (5,))


def test_geojson_in_nested_keys_puts_longitude_first(tmp_path):
    ends = [{"type": "Point", "coordinates": point} for point in ([24.94, 60.17], [24.8, 60.2])]
    text = as_json_lines([["time", "pickup", "dropoff"], ["2024-06-17 20:00", *ends]])
    assert read(tmp_path, text, asks=True).rows.origin.tolist() == [[60.17, 24.94]]


def test_the_time_zones_city_tells_the_order_of_a_pair_only_if_it_is_clear(tmp_path):
    text = 'time,from,to\n2024-06-17 20:00,"{0}","{0}"'
    trips = read(tmp_path, text.format("16.37,48.21"), timezone="Europe/Vienna", asks=True).rows
    assert trips.origin.tolist() == [[48.21, 16.37]]
    with pytest.raises(InputError, match="either number"):
        read(tmp_path, text.format("38.50,43.40"), timezone="Europe/Istanbul", asks=True)


def test_dates_with_full_stops_have_the_day_first(tmp_path):
    files = read(tmp_path, at("01.02.2024 10:00", "03.02.2024 10:00"))
    assert (np.diff(files.rows.time_s).tolist(), "day first" in files.notes[0]) == ([2 * 86_400], True)


def test_a_log_of_events_is_named_as_one_before_its_states_are_asked_about(tmp_path):
    events = [order | {"event": event} for order in NIGHT for event in ("placed", "match", "cancel") if order[event]]
    columns = {"order_id": "id", "event": "event", "time": lambda order: order[order["event"]]} | PLACES
    assert "one row for each order" in question(write(tmp_path, as_csv(rows_of(events, columns))))[0]


def test_clock_times_with_a_full_stop_are_asked_about(tmp_path):
    path = write(tmp_path, at("20.30", "21.05"))
    assert init(path, *question(path)[1][-1]).night().orders.due_s.tolist() == [0, 2100]


@pytest.mark.parametrize("name", ["closed_at", "updated_at", "Suljettu"])
@pytest.mark.parametrize("outcome", [{}, {"status": status("done", "cancelled", "expired")}])
def test_a_time_that_ends_every_order_tells_when_customers_gave_up(tmp_path, name, outcome):
    trips = trips_of(tmp_path, RIDE | outcome | {name: lambda order: order["dropoff"] or order["cancel"]})
    waits_s = [(order["cancel"] - order["due"]).total_seconds() if order["cancel"] else np.nan for order in NIGHT]
    np.testing.assert_equal([trips.cancel_s, trips.trip_s], [waits_s, truth("trip")])


def test_a_stamp_that_comes_long_after_the_drop_off_is_asked_about(tmp_path):
    stamp = {"updated_at": lambda order: (order["dropoff"] or order["cancel"]) + timedelta(minutes=order["id"] % 15)}
    assert np.isnan(answered(tmp_path, RIDE | stamp, "ignore").cancel_s).all()


def test_hired_is_an_orders_time_only_if_its_values_fit(tmp_path):
    columns = ORDER | {"arrived": "arrival", "started": "pickup", "ended": "dropoff"}
    trips = trips_of(tmp_path, columns | {"hired_at": "match"})
    assert np.isfinite(trips.match_s).tolist() == [bool(order["match"]) for order in NIGHT]
    long_ago = cell("match", lambda moment: moment - timedelta(400))
    assert np.isnan(trips_of(tmp_path, columns | {"hired_at": long_ago}).match_s).all()


@pytest.mark.parametrize(
    ("zone", "center"), [(ZONE, (30.25, 120.17)), ("America/Lima", (-12.05, -77.04))], ids=["east", "west"]
)
def test_unmarked_utc_shows_in_the_hours(tmp_path, zone, center):
    night = make_night(center=center)
    local = read(tmp_path, as_csv(rows_of(night, {"created": "due"} | PLACES)), timezone=zone, asks=True)
    path = write(tmp_path, as_csv(rows_of(night, {"created": lambda one: f"{utc(one['due'], zone):%F %T}"} | PLACES)))
    scenario = init(path, "--timezone", zone, *question(path)[1][0])
    np.testing.assert_equal(open_trips(scenario.settings.orders, "orders", zone).rows.time_s, local.rows.time_s)


def test_zones_give_the_lengths_that_other_columns_are_held_against(tmp_path):
    centers = [[f"{end}{one['id']}", one[f"{end}lat"], one[f"{end}lng"]] for one in NIGHT for end in "od"]
    (zones := tmp_path / "zones.csv").write_text(as_csv([["id", "lat", "lng"], *centers]))
    columns = {"created": "due", "pickup_zone": cell("id", "o{}".format), "dropoff_zone": cell("id", "d{}".format)}
    columns |= {"distance": cell("km", lambda km: km / 1.609344), "Hinta": "fare"}
    path = write(tmp_path, as_csv(rows_of(NIGHT, columns)))
    orders = init(path, "--zones", zones, *question(path, "--zones", zones)[1][0]).settings.orders
    trips = open_trips(orders, "orders", None).rows
    np.testing.assert_allclose([trips.distance_km, trips.fare], [truth("km"), truth("fare")])


def test_cancelled_with_no_driver_is_asked_about_beside_a_status_for_timing_out(tmp_path):
    def outcome(order):
        return status("done", "cancelled, " + ("driver assigned" if order["match"] else "no driver"), "expired")(order)

    columns = RIDE | {"status": outcome}
    assert answered(tmp_path, columns, "cancelled: [").outcome.tolist() == OUTCOMES


def test_an_order_that_is_neither_completed_nor_cancelled_timed_out(tmp_path):
    flags = {"is_completed": status(True, False, False), "is_cancelled": status(False, True, False)}
    assert trips_of(tmp_path, RIDE | flags).outcome.tolist() == OUTCOMES


def test_the_portuguese_do_is_no_drop_off(tmp_path):
    times = {"Hora do pedido": "due", "Hora do embarque": "pickup", "Hora do desembarque": "dropoff"}
    np.testing.assert_equal(trips_of(tmp_path, times | PLACES).trip_s, truth("trip"))


def test_a_latitude_that_is_named_brings_its_longitude(tmp_path):
    columns = {"created": "due", "pickup_lat": "olat", "pickup_lng": "olng", "maali_lat": "dlat", "maali_lng": "dlng"}
    trips = open_trips(
        init(write(tmp_path, as_csv(rows_of(NIGHT, columns))), "--column", "destination_lat=maali_lat").settings.orders,
        "orders",
        None,
    ).rows
    np.testing.assert_equal(trips.destination.T, [truth("dlat"), truth("dlng")])


@pytest.mark.parametrize(
    ("columns", "time_out"),
    [
        ({"status": status("done", "cancelled", "cancelled"), "Syy": status(None, "asiakas", "ruuhka")}, "ruuhka"),
        ({"is_completed": status(1, 0, 0), "Peruttu": status("ei", "joo", "ei")}, "0 ei"),
        ({"cancelled_at": "cancel", "cancelled_by": status(None, "rider", "system")}, "system"),
    ],
)
def test_what_divides_the_orders_that_got_no_driver_is_asked_about(tmp_path, columns, time_out):
    path = write(tmp_path, as_csv(rows_of(NIGHT, RIDE | columns)))
    column, *answers = question(path)[1]
    meaning = next(flags for flags in answers if time_out in flags[-1])
    assert open_trips(init(path, *column, *meaning).settings.orders, "orders", None).rows.outcome.tolist() == OUTCOMES


@pytest.mark.parametrize("sign", [{"accepted": "match"}, {"driver": "driver"}])
def test_what_only_divides_the_matched_from_the_rest_raises_no_question(tmp_path, sign):
    columns = {"status": status("done", "cancelled", "cancelled")}
    columns["Kuka"] = lambda order: order["cancel"] and ("kuski" if order["match"] else "asiakas")
    assert trips_of(tmp_path, ORDER | sign | columns).outcome.tolist() == np.sign(OUTCOMES).tolist()


def test_cancelled_by_the_system_is_asked_about(tmp_path):
    columns = RIDE | {"status": status("done", "rider_cancelled", "system_cancelled")}
    assert "what is meant by system_cancelled?" in question(write(tmp_path, as_csv(rows_of(NIGHT, columns))))[0]


@pytest.mark.parametrize(("first", "days"), [("score", [17]), ("score", [15, 16, 17]), ("shift_id", [15, 16, 17])])
def test_whose_shift_it_is_is_asked_about(tmp_path, first, days):
    shifts = [[f"K{who}", f"2024-06-{day} 19:{who:02}", f"2024-06-{day} 23:00"] for day in days for who in range(40)]
    rows = [[number if first == "shift_id" else number % 7, *shift] for number, shift in enumerate(shifts)]
    (drivers := tmp_path / "shifts.csv").write_text(as_csv([[first, "Kuski", "start", "end"], *rows]))
    path = write(tmp_path, as_csv(rows_of(NIGHT, ORDER)))
    flags = question(path, "--drivers", drivers)[1][0]
    assert init(path, "--drivers", drivers, *flags).night().driver_ids.tolist() == [f"K{who}" for who in range(40)]


def test_a_drivers_number_is_not_taken_for_a_wait(tmp_path):
    numbers = {order["id"]: 200 + at % 23 for at, order in enumerate(NIGHT)}
    columns = RIDE | {"Kuski": lambda order: order["match"] and numbers[order["id"]]}
    assert trips_of(tmp_path, columns).driver[0] == "200"


def test_rows_under_one_key_of_a_json_answer(tmp_path):
    lines = as_json_lines(rows_of(NIGHT, RIDE)).replace("\n", ",\n")
    trips = read(tmp_path, f'{{"meta": {{"page": 1}}, "data": [{lines}]}}', timezone=ZONE, asks=True).rows
    np.testing.assert_equal(trips.trip_s, truth("trip"))


def test_a_due_time_without_seconds_may_show_before_its_order(tmp_path):
    due = {"PU Date": cell("due", "%Y-%m-%d"), "PU Time": cell("due", "%H:%M")}
    trips = trips_of(tmp_path, {"Booked On": "placed", **due, **PLACES, "POB": "pickup", "Dropped": "dropoff"})
    np.testing.assert_allclose(trips.lead_s, [(one["due"] - one["placed"]).total_seconds() for one in NIGHT], atol=60)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M:%S", "%H:%M:%S"])
def test_a_time_between_the_arrival_and_the_ride_is_asked_about(tmp_path, spelling):
    times = {"created": "due", "arrived": "arrival", "en route": "pickup", "ended": "dropoff"}
    trips = answered(tmp_path, PLACES | {name: cell(key, spelling) for name, key in times.items()}, "pickup_time=")
    np.testing.assert_equal(trips.trip_s, truth("trip"))


@pytest.mark.parametrize("key", ["booked", "due"])
def test_an_end_that_is_not_the_rides_is_asked_about(tmp_path, key):
    slot_end = cell(key, lambda due: due + timedelta(minutes=25))
    columns = ORDER | {"Slot End": slot_end, "Duration (s)": "trip", "status": status("done", "cancelled", "expired")}
    if key == "due":
        del columns["Duration (s)"]
    trips = answered(tmp_path, columns, "dropoff_time=none")
    assert np.isnan(trips.dropoff_s).all()
    assert np.isfinite(trips.trip_s).any() == (key == "booked")


def test_fares_that_may_be_cents_are_asked_about(tmp_path):
    cents, round_cents = (cell("fare", lambda fare, to=to: round(round(fare, to) * 100)) for to in (2, 0))
    np.testing.assert_allclose(answered(tmp_path, RIDE | {"price": cents}, "unit: cent").fare, truth("fare"))
    assert "cents" in question(write(tmp_path, as_csv(rows_of(NIGHT, RIDE | {"price": round_cents}))))[0]
    assert (
        "cents" in question(write(tmp_path, as_csv(rows_of(NIGHT, RIDE | {"Hinta": cents}))), "--column=fare=Hinta")[0]
    )
    in_yen = trips_of(tmp_path, RIDE | {"price": round_cents, "currency": lambda _: "jpy"})
    np.testing.assert_allclose(in_yen.fare, truth("fare") * 100, atol=50)


def test_a_customers_wait_and_a_drivers_code_are_asked_about(tmp_path):
    trips = answered(tmp_path, RIDE | {"Customer Wait": between("placed", "arrival")}, "format: wait")
    assert np.isfinite(trips.driver_arrival_s).sum() == OUTCOMES.count(0)
    assert len(set(answered(tmp_path, RIDE | {"Driver Permit": "driver"}, "driver=").driver) - {""}) == 12


def test_a_log_of_events_is_refused_before_any_question_about_its_times(tmp_path):
    events = [order | {"at": order[key]} for order in NIGHT for key in ("placed", "match", "dropoff") if order[key]]
    columns = {"ride_id": "id", "occurred_at": "at", "scheduled": "booked", **PLACES}
    assert "one row for each order" in question(write(tmp_path, as_csv(rows_of(events, columns))))[0]


def test_json_may_hold_each_order_under_its_id(tmp_path):
    names, *rows = rows_of(NIGHT, RIDE | {"fare": "fare"})
    rides = {f"-Ob{at}": dict(zip(names, row, strict=True)) for at, row in enumerate(rows)}
    trips = read(tmp_path, json.dumps({"rides": rides}, default=str), timezone=ZONE).rows
    np.testing.assert_equal(trips.fare, truth("fare"))


def test_of_two_mileages_the_one_that_fits_the_trips_is_read(tmp_path):
    miles = {"DEAD_MILES": cell("quote", lambda quote: quote / 200), "PAID_MILES": cell("km", lambda km: km / 1.609344)}
    np.testing.assert_allclose(trips_of(tmp_path, RIDE | miles).distance_km, truth("km"))


def test_every_open_question_comes_in_one_message_with_one_answer(tmp_path):
    times = {"Tilattu": "due", "Hyväksytty": "match", "Saapui": "arrival", "Alkoi": "pickup", "Päättyi": "dropoff"}
    rest = {"Hinta": "fare", "Kuski": "driver", "Peruttu": "cancel"}
    path = write(tmp_path, as_csv(rows_of(NIGHT, times | dict(zip("qjzw", PLACES.values(), strict=True)) | rest)))
    flags = shlex.split(question(path)[0].rpartition("the command:")[2].replace("\\\n", ""))
    trips = open_trips(init(path, *flags).settings.orders, "orders", None).rows
    np.testing.assert_equal([trips.trip_s, trips.fare], [truth("trip"), truth("fare")])
    assert trips.driver.tolist() == [order["driver"] or "" for order in NIGHT]


KIND = {"type": lambda order: "Scheduled" if order["booked"] else "ASAP"}
MET = {"started": "pickup", "ended": "dropoff", "status": status("done", "cancelled", "expired")}


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        ({"created": "placed", **PLACES, **MET, **KIND}, "type"),
        (ORDER | MET | {"was_matched": lambda order: int(bool(order["match"]))}, "was_matched"),
        (ORDER | MET | {"Total with VAT": "fare"}, "Total with VAT"),
        (ORDER | MET | {"eta_minutes": cell("trip", lambda trip_s: trip_s // 60)}, "eta_minutes"),
        (ORDER | MET | {"distance": cell("km", lambda km: round(km * 10))}, "distance"),
        (ORDER | MET | {"started": "match", "duration_s": "trip"}, "duration_s"),
        (ORDER | MET | {"scheduled": cell("due", lambda due: due + timedelta(minutes=9))}, "scheduled"),
        ({"created": cell("due", "%FT%TZ"), **PLACES}, "created"),
    ],
)
def test_a_clear_name_is_not_enough_where_the_values_leave_doubt(tmp_path, columns, name):
    with pytest.raises(InputError, match=f"column {name},"):
        trips_of(tmp_path, columns)


def test_a_mark_tells_bookings_from_promises(tmp_path):
    promise = {"scheduled": lambda order: order["booked"] or order["due"] + timedelta(minutes=9)}
    trips = answered(tmp_path, ORDER | promise | MET | KIND, "booked")
    assert (trips.lead_s > 0).tolist() == [bool(order["booked"]) for order in NIGHT]


def test_odometers_promised_arrivals_and_a_status_that_tells_of_a_match(tmp_path):
    def before(order):
        return order["km"] and 50_000 + order["id"] % 97 * 311

    def outcome(order):
        return status("done", f"cancelled {'after' if order['match'] else 'before'} dispatch", "expired")(order)

    columns = {"odo_a": before, "odo_b": lambda order: order["km"] and before(order) + order["km"], "status": outcome}
    columns["Estimated Arrival"] = lambda order: order["due"] + timedelta(seconds=order["quote"])
    trips = trips_of(tmp_path, ORDER | MET | columns)
    np.testing.assert_allclose([trips.distance_km, trips.quoted_wait_s], [truth("km"), truth("quote")])
    assert trips.accepted.tolist() == [bool(order["match"]) for order in NIGHT]


def test_a_bookings_wait_for_a_match_counts_from_its_due_time(tmp_path):
    trips = trips_of(tmp_path, ORDER | MET | {"time_to_accept_s": cell("match", lambda _: 40)})
    assert set(trips.match_s[trips.accepted]) == {40}


def test_near_utc_a_databases_stamp_is_asked_about(tmp_path):
    night = make_night(center=(50.08, 14.43))
    with pytest.raises(InputError, match="would suit UTC"):
        read(tmp_path, as_csv(rows_of(night, {"created_at": "due"} | PLACES)), timezone="Europe/Prague", asks=True)


def test_a_break_divides_a_shift_and_the_orders_tell_its_day_from_its_month(tmp_path):
    path = write(tmp_path, "driver,date,start,end,Break Start,Break End\na,03/10/2024,12:00,20:00,15:00,15:30")
    noon_s = np.datetime64("2024-03-10T12:00:00").astype(float)
    shifts = read_shifts([path], Reading("drivers", asks=True, near_s=noon_s)).rows
    assert ((np.array([shifts.start_s, shifts.end_s]).T - noon_s) / 3600).tolist() == [[0, 3], [3.5, 8]]
