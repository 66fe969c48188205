"""Grade, sampling, learning and restoration under Gibbs models."""
