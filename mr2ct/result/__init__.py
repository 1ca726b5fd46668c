"""The files of a result: their names, writing, reading and release."""
