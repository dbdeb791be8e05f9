"""A folder from which anyone can compute a result again, and check it."""
