# Real New York taxi trips of one Sunday. data/README.md credits them. The file has no fares, durations or
# cancellations, so the fleet, speeds, patience and tariff below are assumptions.
name: manhattan
description: 19,979 real New York taxi trips of 21 December 2014, with 300 drivers
start: 2014-12-21 00:00
duration: 24 h
step: 30 s
city: {center: [40.76, -73.94], radius: 17 km, resolution: 8}
travel: {empty_speed: 20 km/h, loaded_speed: 20 km/h, detour: 1.3}
matching: {radius: 2 km, inner_radius: 1 km}
orders:
  file: data/manhattan_2014-12-21.csv.gz
  patience: 5 min
  max_wait: 10 min
drivers: {count: 300}
# hotspot is the baseline: under stay, drivers are stranded where long trips end, which flatters every rival.
strategies: [hotspot, stay, random-walk]
seeds: 5
