"""Image files: reading them with their axes, and writing results block by block."""
