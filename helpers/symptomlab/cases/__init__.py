"""From symptom surveys to daily case counts."""
