"""Reports the lines and branches that the tests reach."""
