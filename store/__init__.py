"""What is true. The only package with SQL."""
