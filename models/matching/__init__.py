"""Which entities are the same thing. `fitting.find_matches` runs the stages, and `matches.Matches` is what it gives."""
