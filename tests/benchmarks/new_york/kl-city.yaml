# Table 2 of the KL slides, on New York: trained on 1 to 19 January, and scored on the four days after.
extends: nyc-grid.yaml
name: kl-city
strategies:
  - nearest
  - highest-fare
  - {use: il, refuse: false, train: {seeds: 5, keep: last}}
  - {use: mdp, refuse: false, train: {seeds: 5, keep: last}}
  - {use: kl, refuse: false, train: {seeds: 5, keep: last}}
seeds: 10
