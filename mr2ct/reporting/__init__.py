"""What every printed report is made of: pages, pictures and charts."""
