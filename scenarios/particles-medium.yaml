extends: particles-low
name: particles-medium
description: a cloud of orders drifts 2 cells a step over 10 × 10 cells, with 100 drivers
orders:
  options: {drift: 2}
