"""Our own test boxes. The prober and `fcc serve`, which a box calls, meet only in that box's row."""
