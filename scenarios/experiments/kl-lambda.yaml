# The KL slides' curve over λ in the particle world, on validation seeds. A weight of 0 is il.
extends: particles-low
name: kl-lambda
description: the weight of the KL term, at three drifts of the particle world
sweep: {orders.options.drift: [1, 2, 4]}
strategies:
  - nearest
  - {use: kl, refuse: false, sweep: {kl_weight: [0, 0.03, 0.1, 0.3, 1]}, train: {seeds: 5, keep: last}}
seeds: 1000..1009
