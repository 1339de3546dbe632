"""Settings, the work queue and conditions."""
