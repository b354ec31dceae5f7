# RLD3 in full, with the default settings and with the paper's, on night-city as it is: new drivers every night.
extends: night-city
name: rld3-targets
description: RLD3 after 1,000 episodes, with its default settings and with the paper's
strategies:
- stay
- random-walk
- mpc
- {use: rld3, name: rld3, train: {seeds: 5}}
- {use: rld3, name: rld3 with the paper's settings, paper: true}
