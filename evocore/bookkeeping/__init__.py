"""What the loop notes beside the search: results, records, tests of the champion and metrics."""
