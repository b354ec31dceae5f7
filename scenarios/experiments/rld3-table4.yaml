# Table 4 of the RLD3 paper. In a folder that holds Table 1's results, it trains nothing anew.
extends: night-city
name: rld3-table4
description: The best model of a training against its last
drivers: {seed: 1}
strategies:
- {use: rld3, name: rld3 best, train: {episodes: 160, seeds: 2}}
- {use: rld3, name: rld3 last, train: {episodes: 160, seeds: 2, keep: last}}
- {use: maddpg-rnd, name: maddpg-rnd best, train: {episodes: 160, seeds: 2}}
- {use: maddpg-rnd, name: maddpg-rnd last, train: {episodes: 160, seeds: 2, keep: last}}
