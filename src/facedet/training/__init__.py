"""Training. Detection never imports this package."""
