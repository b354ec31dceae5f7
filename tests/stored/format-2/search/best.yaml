# Written by dds optimize, which replaces it unless it is edited (bcffecb5).
extends: ../town.yaml
description: The best of the 6 settings tried with hotspot is drivers.count=12, matching.radius=4km.
drivers: {count: 12}
matching: {radius: 4km}
strategies:
- {name: hotspot, use: hotspot}
seeds: 0..2
