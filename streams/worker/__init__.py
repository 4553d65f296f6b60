"""The worker: intake, and the Faust agents with their stages."""
