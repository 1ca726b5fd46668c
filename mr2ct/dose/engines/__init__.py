"""Makes plans and calculates their dose."""
