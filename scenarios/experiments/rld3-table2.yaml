# Table 2 of the RLD3 paper. Each row keeps the batch of its kind: 128 for a group's network and 64 for a driver's.
extends: night-city
name: rld3-table2
description: What each part of RLD3 is worth
drivers: {seed: 1}
strategies:
- {use: rld3, name: rld3, train: &five {seeds: 5}}
- {use: rld3, name: 1 group, groups: 1, train: *five}
- {use: rld3, name: 50 groups, groups: each, batch: 64, train: *five}
- {use: maddpg, name: maddpg for 5 groups, groups: 5, batch: 128, update_every: auto, train: *five}
- {use: maddpg-rnd, name: maddpg-rnd for 5 groups, groups: 5, batch: 128, update_every: auto, train: *five}
- {use: mamfrl, name: mamfrl for 5 groups, groups: 5, batch: 128, update_every: auto, train: *five}
- {use: rld3, name: no window, window: 0, train: *five}
- {use: rld3, name: no state encoder, clusters: 0, train: *five}
- {use: rld3, name: no potential reward, potential: false, train: *five}
- {use: rld3, name: no move cost, cost_weight: 0, train: *five}
