"""Numbers and dates, which get a distribution where a link gets a ranking."""
