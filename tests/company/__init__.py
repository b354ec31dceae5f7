"""A made-up designated-driver service whose truth is known. It shares no code or formula with DDS.

`Company` holds the truth, `play` runs one of its nights, and `export` writes what its systems would record.
"""

from company.export import export
from company.service import completed_share, play
from company.town import Company

__all__ = ["Company", "completed_share", "export", "play"]
