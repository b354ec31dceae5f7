start: 2024-06-07 18:00
duration: 1 h
city: {center: [52.01, 4.36], radius: 3 km}
fare: {base: 5, per_km: 2}
orders: {count: 40, patience: 5 min}
drivers: {count: 5, shift_start: {mean: 5 min, sd: 2 min}, groups: [{share: 2, speed: 15 km/h}, {speed: 20 km/h}]}
