"""Cohorts, the site's signed record, and constancy after an upgrade."""
