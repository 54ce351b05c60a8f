"""Ids and states that each model's own code computed, on small models that the tests write."""
