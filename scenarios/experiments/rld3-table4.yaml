# Table 4 of the RLD3 paper. In a folder that holds Table 1's results, it trains nothing anew.
extends: night-city
name: rld3-table4
description: The best model of a training against its last
drivers: {seed: 1}
strategies:
- {use: rld3, name: rld3 best, train: &best {seeds: 5}}
- {use: rld3, name: rld3 last, train: &last {seeds: 5, keep: last}}
- {use: maddpg-rnd, name: maddpg-rnd best, groups: 5, batch: 128, update_every: auto, train: *best}
- {use: maddpg-rnd, name: maddpg-rnd last, groups: 5, batch: 128, update_every: auto, train: *last}
