"""Building the city that a scenario describes."""

from dds.arrays import Points
from dds.scenario.schema import Settings
from dds.space.cells import cells_in_circle
from dds.space.city import City
from dds.space.travel import Travel


def build_city(settings: Settings, points: Points | None = None) -> City:
    """The city that `settings.city` states, or else the area that the recorded `points` cover."""
    stated = settings.city
    if stated.center is not None and stated.radius_km is not None:
        cells = cells_in_circle(stated.center, stated.radius_km, stated.resolution)
    else:
        from dds.space.area import cells_covering

        assert points is not None
        cells = cells_covering(points, stated.resolution)
    return City(cells, Travel(settings.travel.detour))
