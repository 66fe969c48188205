"""Potentials, Gibbs and noise models, the force kernel and model files."""
