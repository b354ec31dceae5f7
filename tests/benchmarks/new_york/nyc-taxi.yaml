# Four real weekdays of New York yellow cabs (a sample of about 5,400 trips a day), with 1 to 19 January as history.
# The trips are not bundled. Put the file beside this one, or name it: --set orders.file=PATH
name: nyc-taxi
start: [2015-01-20 00:00, 2015-01-21 00:00, 2015-01-22 00:00, 2015-01-23 00:00]
duration: 24 h
step: 30 s
city: {center: [40.76, -73.94], radius: 17 km, resolution: 8}
travel: {empty_speed: 20 km/h, loaded_speed: 20 km/h, detour: 1.3}
matching: {radius: 2 km, inner_radius: 1 km}
orders:
  file: nyc_yellow_2015-01.parquet
  columns:
    time: pick_dt
    dropoff_time: drop_dt
    origin_lat: pick_lat
    origin_lng: pick_lon
    destination_lat: drop_lat
    destination_lng: drop_lon
  patience: 5 min
  max_wait: 10 min
  cancel_after_match: never
drivers: {count: 70}
