"""A cheap judge's probabilities. They explain variance, and never decide a triple."""
