"""Minimax entropy learning and Gibbs sampling (Zhu & Mumford, sections 2.2 and 3.2)."""
