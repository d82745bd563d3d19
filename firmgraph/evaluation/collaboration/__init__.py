"""FirmCORe's metrics, and the benchmark of collaboration models."""
