"""From a query to its ranked and explained hits."""
