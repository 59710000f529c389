"""From social posts to symptoms."""
