# The RLD3 paper's open question. The model was trained with drivers who always comply.
extends: night-city
description: How the strategies fare as drivers heed fewer moves (synthetic night-city)
strategies:
- stay
- hotspot
- {use: rld3, name: rld3, model: night-city}
- mpc
- lookahead
sweep: {drivers.compliance: [1, 0.75, 0.5]}
seeds: 20
