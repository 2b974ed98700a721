"""What one result says, and whether it met its standard, as SQL over a row of `results`.

PASSED and MET also need a column named `threshold`, of type float8, that holds `threshold(config, kind)`.
"""

from decimal import Decimal

from fcc_models.definition import CampaignConfig
from fcc_models.reports import Kind

WHOLE_MS = "floor(latency_ms + 0.5)"  # Rounded half up, for the verdict and the exported files alike.
SECONDS = "extract(epoch FROM ended_at - started_at)"

# Whole milliseconds or Mbit/s, of an ok result. Null for a ping that nothing answered.
MEASURE = f"CASE kind WHEN 'latency' THEN {WHOLE_MS} ELSE (bytes / {SECONDS} * 8 / 1000000)::float8 END"

# How many tests an ok result is, and how many of them passed. Speed is compared in exact decimals.
TESTS = "CASE kind WHEN 'latency' THEN packets_sent ELSE 1 END"
PASSED = f"""
    CASE kind WHEN 'latency' THEN CASE WHEN {WHOLE_MS} <= threshold THEN packets_received ELSE 0 END
    ELSE (bytes::numeric * 8 >= {SECONDS} * threshold::numeric * 1000000)::int END
"""

# Whether every test of a result passed. Null unless the result is ok.
MET = f"CASE WHEN status = 'ok' THEN {PASSED} = {TESTS} END"

# Why a result has no measurement. Null if it is ok.
CAUSE = """
    CASE status WHEN 'failed' THEN coalesce(cause, 'failed, with no cause given')
                WHEN 'crosstalk' THEN 'cross-talk' END
"""


def threshold(config: CampaignConfig, kind: Kind) -> float:
    """The Mbit/s that a speed test must reach, or the milliseconds that a ping must stay within."""
    if kind == "latency":
        return config.rules.latency_ms
    tier = config.download_mbps if kind == "download" else config.upload_mbps
    return float(Decimal(str(tier)) * Decimal(str(config.rules.speed_percent_of_tier)) / 100)
