# The synthetic night-city at the size of the whole service that the RLD3 paper describes.
extends: night-city
name: night-city-full
description: The synthetic night-city at full size, with 3,000 drivers and 13,000 orders
orders: {count: 13000}
drivers: {count: 3000}
seeds: 5
