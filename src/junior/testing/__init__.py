"""The testing kit: Junior as real processes on real databases, with only the outside world faked."""
