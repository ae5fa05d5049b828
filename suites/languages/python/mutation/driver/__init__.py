"""The driver for Python's mutants. It is copied into the sandbox, and runs on the project's own Python.

So it imports only itself and the standard library, and must work on Python 3.10. `under_pytest` and
`under_unittest` are its entry points. The messages are described in suites/languages/mutation.py.
"""
