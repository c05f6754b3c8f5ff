"""The steps of the published methods, which classify small windows of a pyramid."""
