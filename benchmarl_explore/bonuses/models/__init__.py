"""The tables and networks behind the bonuses."""
