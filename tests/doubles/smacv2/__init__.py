"""Stands in for the smacv2 package, which needs StarCraft II."""
