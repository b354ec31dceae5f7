"""What the company's systems record."""

import pandas as pd

from company.service import play

RARE = ("quoted_wait_s", "declines")


def export(company, folder, without=RARE):
    """Write `orders.csv`, less the columns `without`, and `shifts.csv`. Return their paths."""
    orders, shifts = zip(*(_night(company, night) for night in range(company.nights)), strict=True)
    paths = folder / "orders.csv", folder / "shifts.csv"
    pd.concat(orders).drop(columns=list(without)).to_csv(paths[0], index=False, float_format="%.9g")
    pd.concat(shifts).to_csv(paths[1], index=False, float_format="%.9g")
    return paths


def _night(company, night):
    def clock(seconds):
        return (company.start(night) + pd.to_timedelta(seconds, unit="s")).dt.floor("s")

    played, shifts = play(company, night), company.night(night)[1]
    orders = pd.DataFrame(
        {
            "id": [f"N{night}-{row}" for row in played.index],
            "time": clock(played.placed_s),
            "due_time": clock(played.due_s.where(played.placed_s < played.due_s)),
            "match_time": clock(played.accepted_s),
            "driver_arrival_time": clock(played.arrived_s),
            "pickup_time": clock(played.started_s),
            "dropoff_time": clock(played.finished_s),
            "cancel_time": clock(played.cancelled_s),
            "status": played.completed.map({True: "completed", False: "cancelled"}),
            "driver": played.driver.map(lambda driver: f"D{driver:.0f}", na_action="ignore"),
            "distance_km": played.km.round(2).where(played.completed),
            "fare": played.fare.where(played.completed),
            "quoted_wait_s": played.quote_s.round(),
            "declines": played.declines,
        }
    )
    for end in ("origin", "destination"):
        orders[f"{end}_lat"], orders[f"{end}_lng"] = company.degrees(played[end].to_numpy())
    lat, lng = company.degrees(shifts.place.to_numpy())
    ids = [f"D{row}" for row in shifts.index]
    return orders, pd.DataFrame(
        {"id": ids, "start": clock(shifts.start_s), "end": clock(shifts.end_s), "lat": lat, "lng": lng}
    )
