"""Planning and evaluating marked queries. `planner.answer` is the way in, and shows the stages in order."""
