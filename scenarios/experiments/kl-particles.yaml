# Table 1 of the KL slides. The drifts are those of particles-low, particles-medium and particles-high.
extends: particles-low
name: kl-particles
description: kl and its baselines, at three drifts of the particle world
sweep: {orders.options.drift: [1, 2, 4]}
strategies:
  - nearest
  - highest-fare
  - {use: il, refuse: false, train: {seeds: 5, keep: last}}
  - {use: mdp, refuse: false, train: {seeds: 5, keep: last}}
  - {use: kl, refuse: false, train: {seeds: 5, keep: last}}
seeds: 20
