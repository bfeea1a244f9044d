"""Black-box cases that test any RSP server against the specification."""
