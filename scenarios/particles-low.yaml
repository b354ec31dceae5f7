# The particle migration world of the KL slides: see docs/reproductions/kl-matching.md. The slides give no counts,
# so the fleet, the orders a step and the spread are ours.
name: particles-low
description: a cloud of orders drifts 1 cell a step over 10 × 10 cells, with 100 drivers
duration: 24 h
step: 10 min
city: {center: [39.90, 116.40], radius: 17 km, resolution: 7}
matching: {radius: cell}
orders:
  generator: particles.py:orders
  options: {drift: 1, spread: 2, side: 10, steps: 144, per_step: 125}  # steps is duration / step
  patience: unlimited
  max_wait: 5 min  # under a step, so an order has one chance
  cancel_after_match: never
drivers: {count: 100}
strategies: [nearest, highest-fare]
seeds: 10
