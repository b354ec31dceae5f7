"""One trip, written as many companies would write it, reads the same."""

from datetime import UTC, datetime

import numpy as np
import pytest
from trip_files import read

from dds.errors import InputError
from dds.records.words import meanings

ORDERED_S = datetime(2024, 6, 17, 23, 50, tzinfo=UTC).timestamp()
PLACES = "30.25,120.17,30.3,120.2"
BEGIN, END = "2024-06-17 23:50:00", "2024-06-18 00:10:00"

LAYOUTS = {
    "ours": f"time,origin_lat,origin_lng,destination_lat,destination_lng,trip_s\n{BEGIN},{PLACES},1200",
    "shared bikes": "ride_id,rideable_type,started_at,ended_at,start_station_name,start_station_id,"
    "end_station_name,end_station_id,start_lat,start_lng,end_lat,end_lng,member_casual\n"
    f"F1,classic,{BEGIN},{END},Pier 4,5001.1,Main St,5002.2,{PLACES},member",
    "older shared bikes": "tripduration,starttime,stoptime,start station id,start station name,"
    "start station latitude,start station longitude,"
    "end station latitude,end station longitude,bikeid,birth year\n"
    f"1200,6/17/2024 23:50,6/18/2024 0:10,72,Pier 4,{PLACES},14529,1980",
    "chinese": "订单编号,下单时间,结束时间,起点纬度,起点经度,终点纬度,终点经度,起点地址,优惠金额\n"
    f"D1,2024/6/17 23:50,2024/6/18 0:10,{PLACES},西湖区,5",
    "chinese, spelt out": "上车时间,下车时间,上车点纬度,上车点经度,下车位置纬度,下车位置经度\n"
    f"2024年6月17日 下午11:50,2024年6月18日 上午12:10,{PLACES}",
    "chinese pairs": f'出发时间,行程时长(分钟),出发地经纬度,目的地经纬度\n{BEGIN},20,"120.17,30.25","120.2,30.3"',
    "european": "Datum;Startzeit;Endzeit;Start Breitengrad;Start Längengrad;"
    "Ziel Breitengrad;Ziel Längengrad\n"
    "17.06.2024;23:50;00:10;30,25;120,17;30,3;120,2",
    "wkt": f"created_at,completed_at,pickup_geom,dropoff_geom\n{BEGIN},{END},POINT (120.17 30.25),POINT(120.2 30.3)",
    "pairs": f'Requested,Duration,From,To\n{BEGIN},00:20:00,"(30.25, 120.17)","(30.3, 120.2)"',
    "route": f'TIMESTAMP,trip_time,POLYLINE\n{BEGIN},1200,"[[120.17,30.25],[120.18,30.26],[120.2,30.3]]"',
    "camel case": f"requestTime,dropOffTime,pickUpLat,pickUpLon,dropOffLat,dropOffLon\n{BEGIN},{END},{PLACES}",
    "run together": f"PICKUPDATETIME,DROPOFFDATETIME,PULAT,PULON,DOLAT,DOLON\n{BEGIN},{END},{PLACES}",
    "x and y": f"departure,arrival,from_y,from_x,to_y,to_x\n{BEGIN},{END},{PLACES}",
    "last word first": f"time_start,time_end,lat_o,lon_o,lat_d,lon_d\n{BEGIN},{END},{PLACES}",
    "dates apart": "Pickup Date,Pickup Time,Dropoff Date,Dropoff Time,"
    "Pickup Lat,Pickup Long,Drop Lat,Drop Long\n"
    f'"Jun 17, 2024",11:50 PM,"Jun 18, 2024",12:10 AM,{PLACES}',
    "a spreadsheet's dates apart": "date,time,duration_min,olat,olng,dlat,dlng\n"
    f"2024-06-17 00:00:00,23:50:00,20,{PLACES}",
    "dates that hold times": f"start_date,end_date,start_lat,start_lon,end_lat,end_lon\n{BEGIN},{END},{PLACES}",
    "compact": f"order_time,finish_time,src_lat,src_lng,dst_lat,dst_lng\n20240617235000,20240618001000,{PLACES}",
    "minutes with no unit": f"booked,duration,o_lat,o_lng,d_lat,d_lng\n{BEGIN},20,{PLACES}",
    "with distractions": "pickup_hour,estimated_dropoff_time,payment_time,driver_arrival_time,request_time,"
    "dropoff_time,driver_lat,driver_lng,pickup_lat,pickup_lng,dropoff_lat,dropoff_lng,wait_time\n"
    f"23,{BEGIN},{BEGIN},{BEGIN},{BEGIN},{END},31,121,{PLACES},60",
    "words that we do not know": "acme_pickup_ts,acme_dropoff_ts,pickup_lat_raw,pickup_lng_raw,"
    f"dest_lat_raw,dest_lng_raw\n{BEGIN},{END},{PLACES}",
    "a title and hemispheres": "Trips in June\n\ntime\tduration (s)\tfrom lat\tfrom lng\tto lat\tto lng\n"
    f"{BEGIN}\t1200\t30.25 N\t120.17° E\t30.3N\tE120.2",
    "initials": f"Stime,Etime,SLat,SLng,ELat,ELng\n{BEGIN},{END},{PLACES}",
    "a bare origin": f"arrival_time,end_time,lat,lng,dest_lat,dest_lng\n{BEGIN},{END},{PLACES}",
    "spreadsheet days": f"time,dropoff_time,olat,olng,dlat,dlng\n45460.99305556,45461.00694444,{PLACES}",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_read_from_the_meaning_of_its_names(tmp_path, layout):
    files = read(tmp_path, LAYOUTS[layout])
    trips = files.rows
    assert (trips.time_s.tolist(), trips.trip_s.tolist()) == ([ORDERED_S], [1200])
    assert (trips.origin.tolist(), trips.destination.tolist()) == ([[30.25, 120.17]], [[30.3, 120.2]])
    assert np.isnan(trips.fare[0])
    assert not files.dirt


def test_a_word_is_not_found_inside_another():
    assert not {"end", "dropoff", "destination"} & (meanings("vendorname") | meanings("friendly") | meanings("tolls"))


def test_the_wait_for_the_pickup_is_not_part_of_the_trip(tmp_path):
    text = "request_datetime,on_scene_datetime,pickup_datetime,dropoff_datetime,olat,olng,dlat,dlng\n"
    trips = read(tmp_path, f"{text}{BEGIN},2024-06-17 23:54:00,2024-06-17 23:55:00,{END},{PLACES}").rows
    assert (trips.time_s[0], trips.pickup_s[0], trips.trip_s[0]) == (ORDERED_S, 300, 900)


@pytest.mark.parametrize(
    "header",
    [
        "tip_amount,total_amount,fare_amount",
        "base_fare,surge_price,total_fare",
        "tolls,driver_pay,base_passenger_fare",
        "预估价格,优惠金额,订单金额(元)",
    ],
)
def test_the_fare_is_told_from_other_money(tmp_path, header):
    assert read(tmp_path, f"time,olat,olng,dlat,dlng,{header}\n{BEGIN},{PLACES},1,2,3").rows.fare[0] == 3


def test_two_columns_that_could_be_meant_are_both_named_with_the_way_to_choose(tmp_path):
    text = f"booked_at,created_at,olat,olng,dlat,dlng\n{END},{BEGIN},{PLACES}"
    with pytest.raises(InputError, match=r"booked_at or created_at.*orders\.columns.*--column time=booked_at"):
        read(tmp_path, text)
    assert read(tmp_path, text, columns={"time": "Created At"}).rows.time_s[0] == ORDERED_S


def test_two_origins_are_a_question_unless_one_has_our_own_name(tmp_path):
    text = f"time,start_lat,start_lng,pickup_lat,pickup_lng,dlat,dlng\n{BEGIN},31,121,{PLACES}"
    with pytest.raises(InputError, match="origin_lat could be start_lat or pickup_lat"):
        read(tmp_path, text)
    assert read(tmp_path, text.replace("pickup", "origin")).rows.origin.tolist() == [[30.25, 120.17]]


def test_a_missing_column_lists_those_there_are(tmp_path):
    with pytest.raises(InputError, match=r"destination_lng.*--column destination_lng=NAME.*dlat, zzz"):
        read(tmp_path, f"time,olat,olng,dlat,zzz\n{BEGIN},{PLACES}")


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"tiem": "time"}, "did you mean time"), ({"fare": "prise"}, "no column prise.*did you mean price")],
)
def test_a_misspelt_choice_of_column_is_refused(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, f"time,olat,olng,dlat,dlng,price\n{BEGIN},{PLACES},3", columns=columns)


def test_a_column_can_be_left_unread(tmp_path):
    text = f"time,olat,olng,dlat,dlng,price\n{BEGIN},{PLACES},3"
    assert np.isnan(read(tmp_path, text, columns={"fare": "none"}).rows.fare[0])
