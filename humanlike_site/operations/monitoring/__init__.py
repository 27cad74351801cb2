"""Prometheus metrics, and logs that hold no secrets."""
