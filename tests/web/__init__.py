"""Browser tests. As a package, they share one Chromium."""
