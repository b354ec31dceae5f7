"""One known night, saved as different companies' systems and spreadsheets would, is read as that night."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from exports import ZONE, as_csv, as_json_lines, as_workbook, cell, init, make_night, question, rows_of, status, utc
from hypothesis import given, settings
from hypothesis import strategies as st
from trip_files import read, write

from dds.errors import InputError
from dds.records.layout import as_yaml
from dds.records.trips import SERVED
from dds.scenario.open_files import open_trips
from dds.scenario.yaml_document import read_value

NIGHT = make_night()
AT_ONCE = [order for order in NIGHT if not order["booked"]]
RIDDEN = [order for order in AT_ONCE if order["outcome"] == "served"]
ISO = "%Y-%m-%d %H:%M:%S"
FIELDS = {"match": "match_s", "arrival": "driver_arrival_s", "pickup": "pickup_s", "cancel": "cancel_s"}


def places(names="pickup_lat,pickup_lng,dropoff_lat,dropoff_lng", spell=str):
    return {
        name: cell(key, spell) for name, key in zip(names.split(","), ("olat", "olng", "dlat", "dlng"), strict=True)
    }


def times(spell=ISO, empty=None, **names):
    return {name: cell(event, spell, empty) for event, name in names.items()}


def later(event, seconds):
    return cell(event, lambda moment: moment + timedelta(seconds=seconds))


def unix(moment):
    return int(utc(moment).timestamp())


def zulu(moment):
    return f"{utc(moment):%Y-%m-%dT%H:%M:%S}.000Z"


def comma(number):
    return str(number).replace(".", ",")


def business_day(moment):
    return f"{moment - timedelta(hours=12):%d.%m.%Y}"


RIDE = times(placed="created", pickup="started", dropoff="ended")
USUAL = {**places(), "status": status("completed", "cancelled", "expired"), "fare": "fare"}
ZERO = {"fare": cell("fare", str, 0)}

# Each has its orders, its columns, and the events that it records beside the order and the trip.
EXPORTS = {
    "a designated-driver platform": (
        NIGHT,
        times(placed="下单时间", booked="预约时间", match="司机接单时间", arrival="司机就位时间", cancel="取消时间")
        | times(pickup="司机开始服务时间", dropoff="结束代驾时间")
        | places("出发地纬度,出发地经度,目的地纬度,目的地经度")
        | {"订单状态": status("已支付", "客户取消", "超时未接单"), "起步价": lambda _: 30}
        | {"订单总金额(分)": cell("fare", lambda fare: round(100 * fare))},
        "match arrival pickup cancel",
    ),
    "a database with zeros for nothing": (
        NIGHT,
        times(unix, 0, placed="create_time", booked="book_time", match="grab_time", arrival="arrive_time")
        | times(unix, 0, pickup="begin_time", dropoff="end_time", cancel="cancel_time")
        | {"update_time": cell("due", lambda due: unix(due) + 9000), "pay_status": status(1, 0, 0)}
        | places("start_lat,start_lng,end_lat,end_lng")
        | {"state": status(5, 6, 6), "total_fee": ZERO["fare"]},
        "match arrival pickup cancel",
    ),
    "a night's date, and clocks": (
        AT_ONCE,
        {"Datum": cell("due", business_day)}
        | times("%H:%M:%S", "00:00:00", placed="Auftragseingang", match="Vermittelt um", arrival="Fahrer vor Ort")
        | times("%H:%M:%S", "00:00:00", pickup="Fahrtbeginn", dropoff="Fahrtende", cancel="Storniert um")
        | places("Abholort Breite,Abholort Länge,Zielort Breite,Zielort Länge", comma)
        | {"Fahrpreis (€)": cell("fare", comma)},
        "match arrival pickup cancel",
    ),
    "the date of the booking's due time": (
        NIGHT,
        {"Date": cell("due", "%Y-%m-%d")}
        | times("%H:%M:%S", placed="Booked", due="Due", pickup="Start", dropoff="End")
        | USUAL,
        "pickup",
    ),
    "a pickup_time that is only a wish": (
        NIGHT,
        times(placed="booking_time", due="pickup_time", arrival="arrived", pickup="pob", dropoff="cleared") | USUAL,
        "arrival pickup",
    ),
    "as soon as possible": (NIGHT, RIDE | {"Pickup Time": cell("booked", ISO, "ASAP")} | USUAL, "pickup"),
    "due times alone": (
        NIGHT,
        times(due="scheduled_pickup", match="assigned", pickup="pickup", dropoff="drop") | USUAL,
        "match",
    ),
    "requested for later": (NIGHT, RIDE | times(due="requested_at") | USUAL, "pickup"),
    "dates in 1900 for nothing": (
        NIGHT,
        times(ISO, "1900-01-01 00:00:00", placed="OrderDate", booked="PreBookDate", cancel="CancelDate")
        | times(ISO, "1900-01-01 00:00:00", pickup="StartDate", dropoff="EndDate")
        | places()
        | ZERO,
        "pickup cancel",
    ),
    "a driver who sets out, and a payment": (
        AT_ONCE,
        times(placed="order_time", match="accept_time", arrival="arrive_time", pickup="start_time", dropoff="end_time")
        | {
            "depart_time": later("match", 20),
            "pay_time": later("dropoff", 70),
            "accept_lat": "dlat",
            "accept_lng": "dlng",
        }
        | USUAL,
        "match arrival pickup",
    ),
    "an arrival at the customer": (
        AT_ONCE,
        times(placed="ordered", match="accepted", arrival="arrived") | {"duration": "trip", "fare": "fare"} | places(),
        "match arrival",
    ),
    "an arrival at the destination": (
        AT_ONCE,
        times(placed="created", match="accepted", pickup="departed", dropoff="arrived")
        | {"completed": later("dropoff", 200)}
        | USUAL,
        "match pickup",
    ),
    "one end for every order": (
        AT_ONCE,
        times(placed="start_time", pickup="pickup_time") | {"end_time": lambda o: o["dropoff"] or o["cancel"]} | USUAL,
        "pickup cancel",
    ),
    "a column for each who cancels": (
        AT_ONCE,
        RIDE
        | {"rider_cancelled_at": lambda order: order["cancel"] if not order["match"] else None}
        | {"driver_cancelled_at": lambda order: order["cancel"] if order["match"] else None}
        | places()
        | ZERO,
        "pickup cancel",
    ),
    "waits for times": (
        AT_ONCE,
        times(placed="requested_at")
        | {"secs_to_accept": lambda order: order["match"] and (order["match"] - order["due"]).seconds}
        | {"cancelled_after_s": lambda order: order["cancel"] and (order["cancel"] - order["due"]).seconds}
        | {"ride_time": cell("trip", lambda trip_s: f"PT{trip_s // 60}M{trip_s % 60}S")}
        | USUAL,
        "match cancel",
    ),
    "flags": (
        AT_ONCE,
        times(placed="ts")
        | {"cancelled_by_customer": status(0, 1, 0), "timed_out": status(0, 0, 1), "vehicle_model_id": lambda _: 12}
        | {"duration": cell("trip", lambda trip_s: f"{trip_s // 60}:{trip_s % 60:02}")}
        | places()
        | ZERO,
        "",
    ),
    "only a reason": (
        AT_ONCE,
        times(placed="ts")
        | {"cancellation_reason": status(None, "Took a bus", "No driver found"), "fare": cell("fare", str, 5)}
        | {"duration": cell("trip", lambda trip_s: trip_s / 86_400)}
        | places(),
        "",
    ),
    "a status of the payment too": (
        AT_ONCE,
        RIDE
        | places()
        | ZERO
        | {
            "status": status("paid", "unpaid", "unpaid"),
            "Trip or Order Result": status("not-cancelled", "no show", "not found"),
        },
        "pickup",
    ),
    "no outcome but the gaps": (AT_ONCE, RIDE | places() | ZERO | {"status": lambda _: "closed"}, "pickup"),
    "where the trip was asked for and where it began": (
        AT_ONCE,
        RIDE
        | places("request_lat,request_lng,dropoff_lat,dropoff_lng")
        | ZERO
        | {
            "begin_trip_lat": lambda o: o["pickup"] and o["olat"] + 1e-3,
            "begin_trip_lng": lambda o: o["pickup"] and o["olng"],
        },
        "pickup",
    ),
    "a quoted fare and a planned destination": (
        AT_ONCE,
        RIDE
        | USUAL
        | {"fare": lambda order: order["quote"], "actual_fare": "fare"}
        | {
            "actual_dropoff_lat": lambda o: o["dropoff"] and o["dlat"],
            "actual_dropoff_lng": lambda o: o["dropoff"] and o["dlng"],
        },
        "pickup",
    ),
    "an estimated duration": (RIDDEN, RIDE | USUAL | {"duration": cell("trip", lambda trip_s: 0.8 * trip_s)}, "pickup"),
    "minutes that are called seconds": (
        RIDDEN,
        RIDE | USUAL | {"trip_seconds": cell("trip", lambda s: s / 60)},
        "pickup",
    ),
    "Oracle's spelling": (
        AT_ONCE,
        times("%d-%b-%y %I.%M.%S.000000 %p", placed="CRT_DTTM", pickup="PU_DTTM", dropoff="DO_DTTM") | USUAL,
        "pickup",
    ),
    "JavaScript's spelling": (
        AT_ONCE,
        times("%a %b %d %Y %H:%M:%S GMT+0800 (CST)", placed="createdAt", pickup="startedAt", dropoff="endedAt") | USUAL,
        "pickup",
    ),
    "clocks with no colon": (
        AT_ONCE,
        {"Date": cell("due", "%Y%m%d")}
        | times(lambda at: int(f"{at:%H%M%S}"), placed="Call Time", pickup="PU", dropoff="DO")
        | USUAL,
        "pickup",
    ),
    "hours past 24": (
        AT_ONCE,
        {"Date": lambda _: "2024/6/17"}
        | times(
            lambda at: f"{at.hour + 24 * (at.hour < 12)}:{at:%M:%S}", placed="order time", pickup="start", dropoff="end"
        )
        | USUAL,
        "pickup",
    ),
    "millionths of a degree": (
        AT_ONCE,
        RIDE | ZERO | places("src_lat_e6,src_lng_e6,dst_lat_e6,dst_lng_e6", lambda degrees: round(degrees * 1e6)),
        "pickup",
    ),
    "degrees, minutes and seconds": (
        AT_ONCE,
        RIDE
        | ZERO
        | places(spell=lambda degrees: f"{int(degrees)}°{int(degrees * 60 % 60)}'{degrees * 3600 % 60:.3f}\""),
        "pickup",
    ),
    "a Z that is false": (
        AT_ONCE,
        times("%Y-%m-%dT%H:%M:%SZ", placed="request_local", pickup="start_local", dropoff="end_local")
        | times(zulu, placed="request_utc")
        | USUAL,
        "pickup",
    ),
}


def assert_is_the_night(trips, orders, events=""):
    def seconds(key):
        return np.array([utc(order[key]).timestamp() if order[key] else np.nan for order in orders])

    def values(key):
        return np.array([order[key] for order in orders], float)

    np.testing.assert_array_equal(trips.time_s, seconds("due"))
    np.testing.assert_array_equal(trips.outcome == SERVED, [order["outcome"] == "served" for order in orders])
    np.testing.assert_allclose(trips.origin, np.column_stack([values("olat"), values("olng")]), atol=1e-6, rtol=0)
    np.testing.assert_allclose(trips.destination, np.column_stack([values("dlat"), values("dlng")]), atol=1e-6, rtol=0)
    np.testing.assert_allclose(trips.trip_s, values("trip"))
    np.testing.assert_allclose(trips.fare, values("fare"))
    for event in events.split():
        np.testing.assert_array_equal(getattr(trips, FIELDS[event]), seconds(event) - seconds("due"))


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_with_no_question_and_again_by_its_written_layout(tmp_path, name):
    orders, columns, events = EXPORTS[name]
    text = as_csv(rows_of(orders, columns))
    files = read(tmp_path, text, timezone=ZONE, asks=True)
    assert_is_the_night(files.rows, orders, events)
    layout = replace(files.layouts[0], ignore=tuple(files.unread))
    again = read(tmp_path, text, timezone=ZONE, **read_value(as_yaml(layout.written())))
    assert again.layouts == [layout]
    assert_is_the_night(again.rows, orders, events)


def test_nested_json_keeps_what_model_fitting_needs(tmp_path):
    events = {
        "match": "accepted",
        "arrival": "driverArrived",
        "pickup": "started",
        "dropoff": "ended",
        "cancel": "cancelled",
    }
    columns = times(lambda moment: {"$date": zulu(moment)}, placed="createdAt", booked="scheduledFor") | {
        "timeline": lambda order: {f"{name}At": zulu(order[key]) for key, name in events.items() if order[key]},
        "pickup": lambda order: {"type": "Point", "coordinates": [order["olng"], order["olat"]]},
        "dropoff": lambda order: {"lng": order["dlng"], "lat": order["dlat"]},
        "state": status("FINISHED", "CANCELLED_BY_RIDER", "NO_DRIVERS_AVAILABLE"),
        "fare": cell("fare", lambda fare: {"amountCents": round(100 * fare), "currency": "CNY"}),
        "driver": cell("driver", lambda name: {"id": name, "rating": 4.8}),
        "eta": cell("quote", lambda quote_s: quote_s / 60),
        "offerCount": lambda order: 2,
    }
    trips = read(tmp_path, as_json_lines(rows_of(NIGHT, columns)), timezone=ZONE, asks=True).rows
    assert_is_the_night(trips, NIGHT, "match arrival pickup cancel")
    assert trips.lead_s.tolist() == [(order["due"] - order["placed"]).total_seconds() for order in NIGHT]
    assert trips.outcome.tolist() == [["served", "cancelled", "timed_out"].index(order["outcome"]) for order in NIGHT]
    assert trips.driver.tolist() == [order["driver"] or "" for order in NIGHT]
    assert trips.accepted.tolist() == [bool(order["match"]) for order in NIGHT]
    assert trips.declines.tolist() == [1 if order["match"] else 2 for order in NIGHT]
    assert trips.quoted_wait_s == pytest.approx([order["quote"] for order in NIGHT])
    assert trips.match_s.tolist()[4] < 0 < trips.dropoff_s[4]


def test_a_workbook_with_groups_above_its_names(tmp_path):
    rows = rows_of(RIDDEN, {"a": "placed", "b": "pickup", "c": "dropoff", **places(spell=float), "fare": "fare"})
    rows[:1] = [
        ["June"],
        [],
        ["Time", None, None, "Pickup", None, "Drop-off", None, "Fare"],
        ["Ordered", "Started", "Finished", *["Lat", "Lng"] * 2],
    ]
    files = read(tmp_path, as_workbook(Summary=[["Total", 5]], Orders=rows), timezone=ZONE, asks=True)
    assert_is_the_night(files.rows, RIDDEN, "pickup")
    assert files.notes[0].endswith("read sheet Orders, and not Summary")


NAMES = {
    "placed": ["created_at", "Order Time", "requestTs", "下单时间"],
    "booked": ["scheduled_at", "Reserved For", "预约时间"],
    "match": ["accepted_at", "Assigned", "接单时间"],
    "arrival": ["arrive_time", "On Scene", "到达时间"],
    "pickup": ["started_at", "Picked Up", "开始时间"],
    "dropoff": ["end_service_time", "Completed", "dropOffTime"],
    "cancel": ["cancelled_at", "取消时间"],
}
SPELLINGS = [ISO, "%m/%d/%Y %I:%M:%S %p", "%d.%m.%y %H:%M:%S", "%Y%m%d%H%M%S", "%d %b %Y %H:%M:%S", unix, zulu]


@settings(max_examples=15)
@given(st.fixed_dictionaries({event: st.sampled_from(names) for event, names in NAMES.items()}), st.data())
def test_any_names_spelling_and_order_of_columns_give_the_same_night(tmp_path_factory, names, data):
    left_out = data.draw(st.sets(st.sampled_from(["match", "arrival", "cancel"])))
    names = {event: name for event, name in names.items() if event not in left_out}
    columns = times(data.draw(st.sampled_from(SPELLINGS)), **names) | USUAL
    text = as_csv(
        rows_of(NIGHT, dict(data.draw(st.permutations(list(columns.items()))))), data.draw(st.sampled_from(",;\t"))
    )
    trips = read(tmp_path_factory.mktemp("export"), text, timezone=ZONE, asks=True).rows
    assert_is_the_night(trips, NIGHT, " ".join(names.keys() & FIELDS))


def naive_utc(moment):
    return utc(moment).replace(tzinfo=None)


IN_UTC = times(naive_utc, placed="created", pickup="started", dropoff="ended") | USUAL

# Each has its columns, and what the question must say. The first answer that it offers is the true one.
DOUBTS = {
    "codes": (
        times(placed="ts")
        | {"trip_s": lambda order: order["trip"] or 60, "fare": lambda order: order["fare"] or 9}
        | places()
        | {"status": status(8, 9, 9)},
        "column status, holds '8'.*8 and 9",
    ),
    "a time with no known name": (RIDE | USUAL | times(match="zzz"), "column zzz.*match_time.*driver_arrival_time"),
    "the driver's position or the destination": (
        RIDE | ZERO | places("flat,flng,tlat,tlng") | {"dlat": cell("olat", lambda lat: lat + 0.01), "dlng": "olng"},
        "destination_lat could be tlat or dlat",
    ),
    "swapped axes": (RIDE | ZERO | places("pickup_lng,pickup_lat,dropoff_lng,dropoff_lat"), "swapped"),
    "one column in UTC": (RIDE | USUAL | times(naive_utc, placed="created"), "after time, which cannot be right"),
    "a column that says UTC": (IN_UTC | {"timezone": lambda _: "UTC"}, "speaks of UTC"),
    "a column with the zone": (IN_UTC | {"tz": lambda _: ZONE}, "in that zone or in UTC"),
}


@pytest.mark.parametrize("name", DOUBTS)
def test_a_doubt_is_asked_about_and_the_advice_can_be_followed(tmp_path, name):
    columns, words = DOUBTS[name]
    path = write(tmp_path, as_csv(rows_of(AT_ONCE, columns)))
    asked, answers = question(path, "--timezone", ZONE)
    assert re.search(words, asked, re.DOTALL), asked
    scenario = init(path, "--timezone", ZONE, *answers[0])
    assert_is_the_night(open_trips(scenario.settings.orders, "orders", ZONE).rows, AT_ONCE)


def test_a_file_that_cannot_be_one_row_for_each_order_says_so(tmp_path):
    rows = rows_of(AT_ONCE, {"order_id": "id", "offered_to": "driver", "created": "placed"} | places())
    with pytest.raises(InputError, match="a row may be an event or an offer"):
        read(tmp_path, as_csv([*rows, *rows[1:]]))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (times(lambda moment: f"{1000 * unix(moment):.5E}", placed="time"), "a spreadsheet has rounded"),
        (times("%Y-%m-%d %I:%M:%S", placed="time"), "hours run only from 1 to 12"),
        (times(placed="started", dropoff="requested"), "does not fit among the order's other times"),
        (times(placed="created") | {"ended": later("due", 9)}, r"column ended.*km/h"),
        (times(placed="created") | {"duration_s": cell("trip", lambda trip_s: trip_s / 60)}, r"duration_s.*km/h"),
        (times(placed="created") | {"cancelled_at": later("due", 86_400)}, "wait 24 h"),
        (times(placed="created") | {"patience_s": lambda _: 3e8}, "needs a unit"),
    ],
)
def test_what_is_not_believable_is_not_read(tmp_path, columns, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, as_csv(rows_of(RIDDEN, columns | places())), timezone=ZONE)


def test_a_night_past_midnight_shows_the_order_of_day_and_month(tmp_path):
    early = [
        {key: value - timedelta(days=12) if isinstance(value, datetime) else value for key, value in order.items()}
        for order in RIDDEN
    ]
    for spelling in ("%d/%m/%Y %H:%M:%S", "%m/%d/%y %H:%M:%S"):
        trips = read(tmp_path, as_csv(rows_of(early, times(spelling, placed="time") | places()))).rows
        assert trips.time_s.tolist() == [order["due"].replace(tzinfo=UTC).timestamp() for order in early]
