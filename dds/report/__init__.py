"""A batch as one offline HTML page."""
