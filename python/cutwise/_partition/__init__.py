"""What a method makes of one column. Everything downstream reads only this."""
