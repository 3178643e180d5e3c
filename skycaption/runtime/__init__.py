"""What a running process needs: settings, folders, secrets, the cache, logs and metrics."""
