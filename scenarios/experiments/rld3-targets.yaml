# RLD3 with its defaults, on night-city as it is: new drivers every night.
extends: night-city
name: rld3-targets
description: RLD3 after 1,000 episodes, beside its bundled model and mpc
strategies:
- stay
- random-walk
- mpc
- {use: rld3, name: rld3, train: {seeds: 5}}
- {use: rld3, name: the bundled model, model: night-city}
