extends: particles-low
name: particles-high
description: a cloud of orders drifts 4 cells a step over 10 × 10 cells, with 100 drivers
orders:
  options: {drift: 4}
