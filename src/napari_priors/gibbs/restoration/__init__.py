"""Restoration under "prior + model of the damage" (Zhu & Mumford, section 5)."""
