# RLD3's own rows of Table 2 with the paper's settings, whose first 100 episodes only explore.
extends: rld3-table2
name: rld3-table2-paper
description: What each part of RLD3 is worth, with the paper's settings
strategies:
- {use: rld3, name: rld3, paper: true, train: &short {episodes: 300, seeds: 5}}
- {use: rld3, name: 1 group, paper: true, groups: 1, train: *short}
- {use: rld3, name: no window, paper: true, window: 0, train: *short}
- {use: rld3, name: no state encoder, paper: true, clusters: 0, train: *short}
- {use: rld3, name: no potential reward, paper: true, potential: false, train: *short}
- {use: rld3, name: no move cost, paper: true, cost_weight: 0, train: *short}
