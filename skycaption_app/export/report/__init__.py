"""A report in one HTML file, which loads nothing and runs nothing."""
