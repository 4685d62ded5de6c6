"""The page in the browser: its files in `static/`, and the few routes that only it uses."""
