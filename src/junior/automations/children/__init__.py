"""Child agents and the advisor."""
