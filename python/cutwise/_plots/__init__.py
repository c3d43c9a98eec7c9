"""The drawing behind `cutwise.plot`."""
