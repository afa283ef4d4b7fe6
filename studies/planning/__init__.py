"""How much data a study needs."""
