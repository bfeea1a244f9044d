"""Episodes, traces, suites, results and reports."""
