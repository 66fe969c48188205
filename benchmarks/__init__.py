"""Quality and speed, measured beside the peers. Run ``python -m benchmarks --help``."""
