"""The whole system on one machine, with nothing installed beforehand: `fcc up`, `fcc demo` and the tests."""
