"""The package behind *From Symptoms to Signals*: surveys to cases, and posts to symptoms."""
