extends: night-city
name: km-curve
description: Orders served against km ridden, as each planner's price of riding rises
strategies:
- stay
- hotspot
- random-walk
- {use: max-throughput, sweep: {v: [0.05, 0.3, 0.5, 0.7, 1]}}
- {use: mpc, sweep: {km_price: [0.007, 0.02, 0.04, 0.06, 0.1]}}
- {use: lookahead, sweep: {km_price: [0.007, 0.025, 0.045, 0.065, 0.09, 0.13, 0.2]}}
