# Choosing λ for New York without the scored days: train on 1 to 12 January, and play the four weekdays after.
extends: nyc-grid.yaml
name: kl-city-lambda
start: [2015-01-13 00:00, 2015-01-14 00:00, 2015-01-15 00:00, 2015-01-16 00:00]
strategies:
  - nearest
  - {use: kl, refuse: false, sweep: {kl_weight: [0, 0.03, 0.1, 0.3, 1]}, train: {seeds: 5, keep: last}}
seeds: 1000..1004
