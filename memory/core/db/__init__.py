"""What the ORM lacks: counters, leases, prepared queries, and our two database backends."""
