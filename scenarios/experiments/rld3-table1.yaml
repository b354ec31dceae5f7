# Table 1 of the RLD3 paper. As there, every night has the same 50 drivers, which a network for each driver needs.
# The actor-critics all get rld3's 1,000 episodes and 2,000 updates. Those that see everyone share networks in groups,
# since a network for each driver makes their update seven times as dear.
extends: night-city
name: rld3-table1
description: RLD3 against the other learners and optimisation, on training nights and on unseen ones
drivers: {seed: 1}
sweep: {nights: [history, unseen]}
strategies:
- stay
- {use: rld3, name: rld3, train: &five {seeds: 5}}
- {use: deep-dispatch, name: deep-dispatch, train: *five}
- {use: ddpg, name: ddpg, update_every: auto, train: *five}
- {use: mamfrl, name: mamfrl, update_every: auto, train: *five}
- {use: maddpg, name: maddpg for 5 groups, groups: 5, batch: 128, update_every: auto, train: *five}
- {use: maddpg-rnd, name: maddpg-rnd for 5 groups, groups: 5, batch: 128, update_every: auto, train: *five}
- random-walk
- max-throughput
- mpc
