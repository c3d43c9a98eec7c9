"""The ``cutwise`` command. Its modules import the ``cli`` extra freely."""
