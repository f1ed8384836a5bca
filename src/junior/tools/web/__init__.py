"""`webFetch`, which reads a web page."""
