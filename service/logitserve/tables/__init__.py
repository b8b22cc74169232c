"""Reading and writing of tables. Every module except `options` loads pyarrow.

Callers use `options`, `reader`, `inference`, `scoring` and `writers`.
"""
