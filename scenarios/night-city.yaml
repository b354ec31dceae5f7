# A synthetic night of designated driving: orders start at a few nightlife hubs and end in scattered homes.
# The places are invented. Sizes and service rules follow the RLD3 paper, whose own data is private.
name: night-city
description: A synthetic night of designated driving, with 50 drivers and 500 orders
start: 2024-06-07 18:00
duration: 10 h
step: 30 s
city:
  center: [30.26, 120.17]
  radius: 20 km
  resolution: 7
travel: {empty_speed: 15 km/h, loaded_speed: 30 km/h, detour: 1.3}
matching: {radius: 5 km, inner_radius: 3 km}
fare: {base: 35, included: 7 km, per_km: 4}
orders:
  count: 500
  profile: [2, 6, 17, 24, 19, 12, 8, 6, 4, 2]
  origins:
  - at: [30.253, 120.177]
    spread: 0.8 km
    weight: 21.4
  - at: [30.265, 120.207]
    spread: 0.8 km
    weight: 13.2
  - at: [30.278, 120.139]
    spread: 0.8 km
    weight: 9.9
  - at: [30.307, 120.245]
    spread: 0.8 km
    weight: 8.1
  - at: [30.197, 120.13]
    spread: 0.8 km
    weight: 6.9
  - at: [30.262, 120.134]
    spread: 0.8 km
    weight: 6.1
  - at: [30.249, 120.037]
    spread: 0.8 km
    weight: 5.5
  - at: [30.224, 120.099]
    spread: 0.8 km
    weight: 5.0
  - at: [30.244, 120.139]
    spread: 0.8 km
    weight: 4.6
  - at: [30.312, 120.194]
    spread: 0.8 km
    weight: 4.3
  - at: [30.26, 120.17]
    spread: 7 km
    weight: 15
  destinations:
  - at: [30.305, 120.138]
    spread: 1.5 km
    weight: 2.4
  - at: [30.33, 120.051]
    spread: 1.5 km
    weight: 1.9
  - at: [30.348, 120.071]
    spread: 1.5 km
    weight: 2.7
  - at: [30.272, 120.136]
    spread: 1.5 km
    weight: 1.6
  - at: [30.344, 120.175]
    spread: 1.5 km
    weight: 2.2
  - at: [30.274, 120.103]
    spread: 1.5 km
    weight: 2.1
  - at: [30.319, 120.131]
    spread: 1.5 km
    weight: 1.1
  - at: [30.249, 120.26]
    spread: 1.5 km
    weight: 1.7
  - at: [30.237, 120.266]
    spread: 1.5 km
    weight: 2.1
  - at: [30.248, 120.069]
    spread: 1.5 km
    weight: 3.0
  - at: [30.188, 120.265]
    spread: 1.5 km
    weight: 2.6
  - at: [30.302, 120.254]
    spread: 1.5 km
    weight: 2.0
  - at: [30.343, 120.156]
    spread: 1.5 km
    weight: 1.4
  - at: [30.219, 120.164]
    spread: 1.5 km
    weight: 1.5
  - at: [30.341, 120.236]
    spread: 1.5 km
    weight: 1.1
  - at: [30.358, 120.266]
    spread: 1.5 km
    weight: 2.2
  - at: [30.268, 120.122]
    spread: 1.5 km
    weight: 1.8
  - at: [30.259, 120.22]
    spread: 1.5 km
    weight: 2.3
  - at: [30.293, 120.197]
    spread: 1.5 km
    weight: 2.1
  - at: [30.252, 120.245]
    spread: 1.5 km
    weight: 1.8
  distance_decay: 7 km
  patience: 8 min
  max_wait: 15 min
  cancel_after_match: never
drivers:
  count: 50
  places:
  - at: [30.26, 120.17]
    spread: 7 km
    weight: 1
  shift_start: {mean: 1.7 h, sd: 0.9 h}
  shift_length: {mean: 6 h, sd: 1.3 h}
  groups:
  - {share: 1, speed: 18 km/h, mileage_limit: 60 km, move_cost: 0.1}
  - {share: 1, speed: 16.5 km/h, mileage_limit: 50 km, move_cost: 0.2}
  - {share: 1, speed: 15 km/h, mileage_limit: 40 km, move_cost: 0.4}
  - {share: 1, speed: 13.5 km/h, mileage_limit: 30 km, move_cost: 0.8}
  - {share: 1, speed: 12 km/h, mileage_limit: 20 km, move_cost: 1.6}
strategies: [stay, hotspot, random-walk]
seeds: 20
