"""The one place that joins engines and storage to the ports."""
