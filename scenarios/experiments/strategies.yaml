extends: night-city
name: strategies
description: The strategies that need no training, on night-city
strategies:
- stay
- random-walk
- hotspot
- max-throughput
- mpc
- lookahead
- {use: lookahead, name: lookahead riding less, km_price: 0.065}
- {use: lookahead, name: lookahead for income, objective: income}
- lookahead+stay
