from support.shell import batch_rows, loans, shell

__all__ = ["batch_rows", "loans", "shell"]
