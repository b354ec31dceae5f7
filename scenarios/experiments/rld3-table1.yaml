# Table 1 of the RLD3 paper. As there, every night has the same 50 drivers, which a network for each driver needs.
extends: night-city
name: rld3-table1
description: RLD3 against the other learners and optimisation, on training nights and on unseen ones
drivers: {seed: 1}
sweep: {nights: [history, unseen]}
strategies:
- stay
- {use: rld3, name: rld3 in full, train: {episodes: 1000, seeds: 4}}
- {use: rld3, name: rld3, train: &short {episodes: 160, seeds: 2}}
- {use: deep-dispatch, name: deep-dispatch, train: *short}
- {use: ddpg, name: ddpg, train: *short}
- {use: maddpg, name: maddpg, train: *short}
- {use: maddpg-rnd, name: maddpg-rnd, train: *short}
- {use: mamfrl, name: mamfrl, train: *short}
- random-walk
- max-throughput
- mpc
