"""`webFetch`, which reads a web page. Start at `tools`."""
