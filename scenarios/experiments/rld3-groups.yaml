# Figure 10 of the RLD3 paper: km by group. Speeds and mileage limits are equal, so only the move cost differs.
extends: night-city
name: rld3-groups
description: How far each group rides when only its move cost differs
drivers:
  groups:
  - {share: 1, speed: 15 km/h, mileage_limit: 40 km, move_cost: 0.1}
  - {share: 1, speed: 15 km/h, mileage_limit: 40 km, move_cost: 0.2}
  - {share: 1, speed: 15 km/h, mileage_limit: 40 km, move_cost: 0.4}
  - {share: 1, speed: 15 km/h, mileage_limit: 40 km, move_cost: 0.8}
  - {share: 1, speed: 15 km/h, mileage_limit: 40 km, move_cost: 1.6}
strategies:
- {use: rld3, name: rld3, train: &short {episodes: 160, seeds: 5}}
- {use: rld3, name: rld3 with the paper's settings, paper: true, train: *short}
