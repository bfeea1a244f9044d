"""What carries messages: a client end and a server end for each kind of URL."""
