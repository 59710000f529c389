"""`make bench`: each feature timed beside what a reader would otherwise write."""
