"""Which images lie behind the paths and addresses that a user gives."""
