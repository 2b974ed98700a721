"""The test box: a program for any Linux machine in a subscriber's home. `fcc serve` hands it out as one file.

It needs only Python 3.9 and the system's `ping`, and writes no file. It trusts its server for nothing:
`safety.py` holds all that an order may and may not make it do. Start reading at `box.py`.
"""

VERSION = "1.0"
