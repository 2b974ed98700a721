"""The files that users bring and take away: definitions, samples, and the PMM files for USAC."""
