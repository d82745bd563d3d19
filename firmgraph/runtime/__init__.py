"""Plumbing that knows nothing of firms: progress, batching, parallel work, caches and devices."""
